import org.apache.activemq.broker.BrokerService;
import org.apache.activemq.store.jdbc.JDBCPersistenceAdapter;
import org.h2.jdbcx.JdbcConnectionPool;

/** Keeps the messages in an H2 database in the data folder. H2 writes each commit at once, so a kill loses none. */
public final class JdbcStore implements TestBroker.Setup {
  @Override
  public void apply(BrokerService broker) throws Exception {
    String url = "jdbc:h2:" + broker.getDataDirectoryFile().getAbsolutePath() + "/store;WRITE_DELAY=0;FILE_LOCK=FS";
    JdbcConnectionPool pool = JdbcConnectionPool.create(url, "sa", "");
    pool.setMaxConnections(100);
    JDBCPersistenceAdapter store = new JDBCPersistenceAdapter();
    store.setDataSource(pool);
    store.setUseLock(false);
    broker.setPersistenceAdapter(store);
  }
}
