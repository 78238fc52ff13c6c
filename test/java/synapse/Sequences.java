import java.io.StringReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.Map;
import java.util.Properties;
import java.util.TreeMap;
import org.apache.axiom.om.OMXMLBuilderFactory;
import org.apache.axis2.context.ConfigurationContext;
import org.apache.axis2.context.OperationContext;
import org.apache.axis2.context.ServiceContext;
import org.apache.axis2.description.InOutAxisOperation;
import org.apache.axis2.description.TransportOutDescription;
import org.apache.axis2.engine.AxisConfiguration;
import org.apache.axis2.handlers.AbstractHandler;
import org.apache.axis2.transport.TransportSender;
import org.apache.log4j.BasicConfigurator;
import org.apache.log4j.ConsoleAppender;
import org.apache.log4j.Level;
import org.apache.log4j.Logger;
import org.apache.log4j.SimpleLayout;
import org.apache.synapse.MessageContext;
import org.apache.synapse.SynapseException;
import org.apache.synapse.config.xml.SynapseXMLConfigurationFactory;
import org.apache.synapse.core.axis2.Axis2MessageContext;
import org.apache.synapse.core.axis2.Axis2SynapseEnvironment;
import org.apache.synapse.mediators.AbstractMediator;
import org.apache.synapse.mediators.MediatorFaultHandler;

/**
 * Runs the sequences case0, case1 and so on of a definitions file in Apache Synapse, each on its line of a file of
 * envelopes. As a class mediator it prints the message that reaches it: its case, envelope and headers, in base64.
 */
public class Sequences extends AbstractMediator {
  private static final String HEADERS = org.apache.axis2.context.MessageContext.TRANSPORT_HEADERS;
  /** The number of the case. Each runs to its end on the main thread. */
  private static int running;

  public static void main(String[] files) throws Exception {
    // Synapse's timers would keep the process alive after an error too.
    Thread.currentThread().setUncaughtExceptionHandler((thread, error) -> {
      error.printStackTrace();
      System.exit(1);
    });
    // A sequence that Synapse cannot build is only logged.
    BasicConfigurator.configure(new ConsoleAppender(new SimpleLayout(), ConsoleAppender.SYSTEM_ERR));
    Logger.getRootLogger().setLevel(Level.WARN);
    var root = OMXMLBuilderFactory.createOMBuilder(Files.newBufferedReader(Path.of(files[0]))).getDocumentElement();
    var synapse = new SynapseXMLConfigurationFactory().getConfiguration(root, new Properties());
    var axis = new ConfigurationContext(new AxisConfiguration());
    var http = new TransportOutDescription("http");
    http.setSender(new Sender());
    axis.getAxisConfiguration().addTransportOut(http);
    synapse.setAxisConfiguration(axis.getAxisConfiguration());
    var environment = new Axis2SynapseEnvironment(axis, synapse);
    synapse.getMessageStores().values().forEach(store -> store.init(environment));
    synapse.getDefinedEndpoints().values().forEach(endpoint -> endpoint.init(environment));
    synapse.getDefinedSequences().values().forEach(sequence -> sequence.init(environment));

    for (String envelope : Files.readAllLines(Path.of(files[1]))) {
      var transport = axis.createMessageContext();
      transport.setServiceContext(new ServiceContext());
      transport.setOperationContext(new OperationContext(new InOutAxisOperation(), transport.getServiceContext()));
      transport.setTransportOut(http);
      transport.setMessageID("urn:case:" + running);
      transport.setProperty(HEADERS, new TreeMap<>(Map.of("X-Given", "given")));
      transport.setEnvelope(OMXMLBuilderFactory.createSOAPModelBuilder(new StringReader(envelope)).getSOAPEnvelope());
      var message = new Axis2MessageContext(transport, synapse, environment);
      message.pushFaultHandler(new MediatorFaultHandler(synapse.getSequence("failed")));
      try {
        synapse.getSequence("case" + running).mediate(message);
      } catch (SynapseException error) {
        message.getFaultStack().pop().handleFault(message, error);
      }
      var store = synapse.getMessageStore("store");
      while (store.size() > 0) synapse.getSequence("seen").mediate(store.remove());
      running++;
    }
    // Synapse's timers would keep the process alive.
    System.exit(0);
  }

  @Override
  public boolean mediate(MessageContext message) {
    show(((Axis2MessageContext) message).getAxis2MessageContext());
    return true;
  }

  /** Stands in for HTTP, and prints what is sent. */
  private static class Sender extends AbstractHandler implements TransportSender {
    public InvocationResponse invoke(org.apache.axis2.context.MessageContext sent) {
      show(sent);
      return InvocationResponse.CONTINUE;
    }

    public void init(ConfigurationContext context, TransportOutDescription transport) {}

    public void cleanup(org.apache.axis2.context.MessageContext sent) {}

    public void stop() {}
  }

  private static void show(org.apache.axis2.context.MessageContext message) {
    var line = new StringBuilder("seen " + running + " " + encoded(message.getEnvelope()));
    var headers = (Map<?, ?>) message.getProperty(HEADERS);
    headers.forEach((name, value) -> line.append(" " + name + ":" + encoded(value == null ? "" : value)));
    System.out.println(line);
  }

  private static String encoded(Object value) {
    return Base64.getEncoder().encodeToString(value.toString().getBytes(java.nio.charset.StandardCharsets.UTF_8));
  }
}
