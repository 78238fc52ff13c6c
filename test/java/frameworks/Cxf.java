import jakarta.jws.Oneway;
import jakarta.jws.WebMethod;
import jakarta.jws.WebParam;
import jakarta.jws.WebService;
import jakarta.xml.ws.BindingProvider;
import jakarta.xml.ws.WebServiceException;
import jakarta.xml.ws.handler.MessageContext;
import jakarta.xml.ws.soap.SOAPBinding;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.apache.cxf.binding.soap.SoapFault;
import org.apache.cxf.endpoint.AbstractEndpointFactory;
import org.apache.cxf.frontend.ClientProxy;
import org.apache.cxf.jaxws.JaxWsProxyFactoryBean;
import org.apache.cxf.jaxws.JaxWsServerFactoryBean;
import org.apache.cxf.transport.jms.ConnectionFactoryFeature;
import org.apache.cxf.ws.addressing.AddressingProperties;
import org.apache.cxf.ws.addressing.JAXWSAConstants;
import org.apache.cxf.ws.addressing.WSAddressingFeature;
import org.w3c.dom.Node;
import tools.jackson.databind.JsonNode;

/** Apache CXF's JAX-WS, at an `http:` or `jms:` address, with any of `soap12`, `mtom` and `addressing`. */
final class Cxf implements Frameworks.Framework {
  @WebService(targetNamespace = "urn:shop")
  public interface Desk {
    @WebMethod(action = "urn:shop:greet")
    String greet(@WebParam(name = "name") String name);

    /** Gives the document back with the name after it. */
    @WebMethod(action = "urn:shop:sign")
    byte[] sign(@WebParam(name = "name") String name, @WebParam(name = "document") byte[] document);

    @Oneway
    @WebMethod(action = "urn:shop:leaveNote")
    void leaveNote(@WebParam(name = "name") String name);

    @WebMethod(action = "urn:shop:takeNote")
    String takeNote() throws InterruptedException;
  }

  @WebService(targetNamespace = "urn:shop")
  public static class Clerk implements Desk {
    private final BlockingQueue<String> notes = new LinkedBlockingQueue<>();

    public String greet(String name) {
      return "Hello " + known(name);
    }

    public byte[] sign(String name, byte[] document) {
      byte[] signature = known(name).getBytes(java.nio.charset.StandardCharsets.UTF_8);
      return java.nio.ByteBuffer.allocate(document.length + signature.length).put(document).put(signature).array();
    }

    public void leaveNote(String name) {
      notes.add(name);
    }

    public String takeNote() throws InterruptedException {
      return notes.poll(20, TimeUnit.SECONDS);
    }

    private static String known(String name) {
      if (name.equals("nobody")) throw new IllegalArgumentException("no such customer");
      return name;
    }
  }

  public AutoCloseable serve(JsonNode options) throws Exception {
    var factory = configured(new JaxWsServerFactoryBean(), options);
    factory.setServiceClass(Desk.class);
    factory.setServiceBean(new Clerk());
    return factory.create()::destroy;
  }

  /** Gives the `result` or the `fault`, and the `relatesTo` and `action` that WS-Addressing got. */
  public Object call(JsonNode options) throws Exception {
    var factory = new JaxWsProxyFactoryBean();
    configured(factory.getClientFactoryBean(), options);
    factory.setFeatures(factory.getClientFactoryBean().getFeatures());
    factory.setProperties(factory.getClientFactoryBean().getProperties());
    Desk desk = factory.create(Desk.class);
    var port = (BindingProvider) desk;
    var headers = new HashMap<String, List<String>>();
    options.path("headers").forEachEntry((name, value) -> headers.put(name, List.of(value.asString())));
    if (!headers.isEmpty()) port.getRequestContext().put(MessageContext.HTTP_REQUEST_HEADERS, headers);
    var outcome = new HashMap<String, Object>();
    try {
      try {
        outcome.put("result", invoke(desk, options));
      } catch (WebServiceException error) {
        if (!(error.getCause() instanceof SoapFault fault)) throw error;
        var detail = new HashMap<String, String>();
        Node first = fault.hasDetails() ? fault.getDetail().getFirstChild().getFirstChild() : null;
        for (Node node = first; node != null; node = node.getNextSibling()) detail.put(node.getLocalName(), node.getTextContent());
        String code = fault.getFaultCode().getLocalPart();
        outcome.put("fault", Map.of("code", code, "reason", fault.getReason(), "detail", detail));
      }
      var context = port.getResponseContext();
      if (context.get(JAXWSAConstants.ADDRESSING_PROPERTIES_INBOUND) instanceof AddressingProperties got) {
        if (got.getRelatesTo() != null) outcome.put("relatesTo", got.getRelatesTo().getValue());
        if (got.getAction() != null) outcome.put("action", got.getAction().getValue());
      }
      return outcome;
    } finally {
      ClientProxy.getClient(desk).destroy();
    }
  }

  private static Object invoke(Desk desk, JsonNode options) throws Exception {
    String name = Frameworks.text(options, "name");
    if (options.has("document")) return desk.sign(name, options.get("document").binaryValue());
    if (name != null) return desk.greet(name);
    if (!options.has("note")) return desk.takeNote();
    desk.leaveNote(Frameworks.text(options, "note"));
    return null;
  }

  private static <Factory extends AbstractEndpointFactory> Factory configured(Factory factory, JsonNode options) throws Exception {
    String address = Frameworks.text(options, "address");
    factory.setAddress(address);
    if (address.startsWith("jms:")) factory.getFeatures().add(new ConnectionFactoryFeature(Frameworks.connectionFactory(options)));
    if (Frameworks.flag(options, "soap12")) factory.setBindingId(SOAPBinding.SOAP12HTTP_BINDING);
    if (Frameworks.flag(options, "addressing")) factory.getFeatures().add(new WSAddressingFeature());
    factory.setProperties(new HashMap<>(Map.of("mtom-enabled", Frameworks.flag(options, "mtom"))));
    return factory;
  }
}
