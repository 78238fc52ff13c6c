import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.net.*;
import java.nio.ByteBuffer;
import java.nio.channels.*;
import java.util.*;

/** HTTP callers on one thread. Each has a connection, and posts again as soon as it is answered. */
final class HttpCallers {
  private static final int PATIENCE = 30_000;

  /** With `accepted`, a request is served by a 202 and its id is noted there. Otherwise it must get its own answer. */
  static Tally run(URI url, int callers, int bytes, int seconds, Collection<String> accepted) throws IOException {
    Request request = Request.to(url, bytes);
    try (Selector selector = Selector.open()) {
      List<Caller> all = new ArrayList<>();
      while (all.size() < callers) all.add(new Caller(selector, url, request));
      Tally tally = new Tally(seconds);
      for (Caller caller : all) caller.send();
      int active = callers;
      while (active > 0 && selector.select(PATIENCE) > 0) {
        for (SelectionKey key : selector.selectedKeys()) {
          Caller caller = (Caller) key.attachment();
          try {
            if (!caller.advance()) continue;
            if (caller.poll()) continue;
            if (accepted == null ? caller.gotOwnAnswer() : caller.status == 202 && accepted.add(caller.id)) tally.served(caller.sentAt);
            else tally.errors++;
            if (tally.isRunning()) {
              caller.send();
              continue;
            }
          } catch (IOException error) {
            tally.errors++;
          }
          key.cancel();
          active--;
        }
        selector.selectedKeys().clear();
      }
      tally.errors += active;
      for (Caller caller : all) caller.channel.close();
      return tally;
    }
  }

  private static final class Caller {
    final SocketChannel channel;
    final SelectionKey key;
    final ByteBuffer post, in;
    final Request request;
    ByteBuffer out;
    String id, head;
    long sentAt;
    int status, readAt, length;
    /** Where each part of the response's body starts and ends. */
    final List<int[]> parts = new ArrayList<>();

    Caller(Selector selector, URI url, Request request) throws IOException {
      this.request = request;
      int size = request.bytes().length;
      post = ByteBuffer.allocateDirect(size).put(request.bytes());
      in = ByteBuffer.allocateDirect(size + size / 50 + 8192);
      channel = SocketChannel.open(new InetSocketAddress(url.getHost(), url.getPort()));
      channel.setOption(StandardSocketOptions.TCP_NODELAY, true).configureBlocking(false);
      key = channel.register(selector, SelectionKey.OP_READ, this);
    }

    void send() throws IOException {
      id = Tally.nextId();
      for (int at : request.idPlaces()) post.clear().put(at, id.getBytes(ISO_8859_1));
      sentAt = System.nanoTime();
      start(post);
    }

    /** Asks for the result of an async call, if that is what the response points to. */
    boolean poll() throws IOException {
      int at = head.toLowerCase(Locale.ROOT).indexOf("\nlocation: ");
      if (status != 202 || at < 0) return false;
      String path = head.substring(at + 11, head.indexOf('\r', at));
      start(ByteBuffer.wrap(("GET " + path + " HTTP/1.1\r\nHost: bridge\r\nPrefer: wait=30\r\n\r\n").getBytes(ISO_8859_1)));
      return true;
    }

    void start(ByteBuffer message) throws IOException {
      out = message;
      in.clear();
      parts.clear();
      status = 0;
      write();
    }

    void write() throws IOException {
      channel.write(out);
      key.interestOps(out.hasRemaining() ? SelectionKey.OP_READ | SelectionKey.OP_WRITE : SelectionKey.OP_READ);
    }

    /** True once the whole response has come. */
    boolean advance() throws IOException {
      if (key.isWritable()) write();
      if (!key.isReadable()) return false;
      if (channel.read(in) < 0 || !in.hasRemaining()) throw new IOException("the response is cut short or too long");
      if (status == 0 && !readHead()) return false;
      if (length >= 0) return in.position() >= readAt + length && parts.add(new int[] {readAt, length});
      for (String ahead; (ahead = text(readAt, 12)).contains("\r\n"); ) {
        int size = Integer.parseInt(ahead.substring(0, ahead.indexOf('\r')), 16), start = readAt + ahead.indexOf('\n') + 1;
        if (in.position() < start + size + 2) break;
        if (size == 0) return true;
        parts.add(new int[] {start, size});
        readAt = start + size + 2;
      }
      return false;
    }

    /** The length is -1 for a chunked body. */
    boolean readHead() {
      String text = text(0, 4096);
      readAt = text.indexOf("\r\n\r\n") + 4;
      if (readAt < 4) return false;
      this.head = text.substring(0, readAt);
      String head = this.head.toLowerCase(Locale.ROOT), field = "\ncontent-length: ";
      int at = head.indexOf(field);
      length = at < 0 ? -1 : Integer.parseInt(head, at + field.length(), head.indexOf('\r', at), 10);
      status = Integer.parseInt(head, 9, 12, 10);
      return true;
    }

    String text(int from, int most) {
      byte[] bytes = new byte[Math.min(most, in.position() - from)];
      in.get(from, bytes);
      return new String(bytes, ISO_8859_1);
    }

    boolean gotOwnAnswer() {
      if (request.isEchoed()) return gotOwnBody();
      int size = parts.stream().mapToInt(part -> part[1]).sum();
      String start = size == 0 ? "" : text(parts.get(0)[0], 200);
      return status == 200 && size > post.limit() / 3 && start.contains(id) && start.startsWith(request.answerStart());
    }

    boolean gotOwnBody() {
      int at = request.bodyAt();
      for (int[] part : parts) {
        if (at + part[1] > post.limit() || !in.slice(part[0], part[1]).equals(post.slice(at, part[1]))) return false;
        at += part[1];
      }
      return status == 200 && at == post.limit();
    }
  }
}
