import org.apache.activemq.broker.BrokerService;

/**
 * A broker that is short of room. -DfailAfter is its sendFailIfNoSpaceAfterTimeout, and 0 means sendFailIfNoSpace.
 * -Dmemory and -DtemporaryStore are those limits in MiB.
 */
public final class Cramped implements TestBroker.Setup {
  @Override
  public void apply(BrokerService broker) throws Exception {
    var usage = broker.getSystemUsage();
    Long failAfter = Long.getLong("failAfter");
    if (failAfter != null) {
      usage.setSendFailIfNoSpace(failAfter == 0);
      usage.setSendFailIfNoSpaceAfterTimeout(failAfter);
    }
    Long memory = Long.getLong("memory");
    if (memory != null) usage.getMemoryUsage().setLimit(memory << 20);
    Long temporaryStore = Long.getLong("temporaryStore");
    if (temporaryStore != null) {
      usage.getTempUsage().setLimit(temporaryStore << 20);
      var store = (org.apache.activemq.store.kahadb.plist.PListStoreImpl) broker.getTempDataStore();
      store.setJournalMaxFileLength(1 << 20);
      store.setCleanupInterval(250);
    }
  }
}
