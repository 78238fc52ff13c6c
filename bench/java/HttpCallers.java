import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.net.*;
import java.nio.ByteBuffer;
import java.nio.channels.*;
import java.util.*;

/** HTTP callers on one thread. Each has a connection, and posts again as soon as it is answered. */
final class HttpCallers {
  private static final int PATIENCE = 30_000;

  /** With `accepted`, a request is served by a 202 and its id is noted there. Otherwise it must get its own body back. */
  static Tally run(URI url, int callers, int bytes, int seconds, Collection<String> accepted) throws IOException {
    String head = "POST " + url.getPath() + " HTTP/1.1\r\nHost: " + url.getAuthority() + "\r\nContent-Type: text/plain\r\nContent-Length: " + bytes + "\r\n\r\n";
    byte[] request = (head + Tally.nextId() + Tally.padding(bytes)).getBytes(ISO_8859_1);
    try (Selector selector = Selector.open()) {
      List<Caller> all = new ArrayList<>();
      while (all.size() < callers) all.add(new Caller(selector, url, request, head.length()));
      Tally tally = new Tally(seconds);
      for (Caller caller : all) caller.send();
      int active = callers;
      while (active > 0 && selector.select(PATIENCE) > 0) {
        for (SelectionKey key : selector.selectedKeys()) {
          Caller caller = (Caller) key.attachment();
          try {
            if (!caller.advance()) continue;
            if (accepted == null ? caller.gotOwnBody() : caller.status == 202 && accepted.add(caller.id)) tally.served(caller.sentAt);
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
    final ByteBuffer out, in;
    final int bodyAt;
    String id;
    long sentAt;
    int status, readAt, length;
    /** Where each part of the response's body starts and ends. */
    final List<int[]> parts = new ArrayList<>();

    Caller(Selector selector, URI url, byte[] request, int bodyAt) throws IOException {
      this.bodyAt = bodyAt;
      out = ByteBuffer.allocateDirect(request.length).put(request);
      in = ByteBuffer.allocateDirect(request.length + request.length / 50 + 8192);
      channel = SocketChannel.open(new InetSocketAddress(url.getHost(), url.getPort()));
      channel.setOption(StandardSocketOptions.TCP_NODELAY, true).configureBlocking(false);
      key = channel.register(selector, SelectionKey.OP_READ, this);
    }

    void send() throws IOException {
      id = Tally.nextId();
      out.clear().put(bodyAt, id.getBytes(ISO_8859_1));
      in.clear();
      parts.clear();
      status = 0;
      sentAt = System.nanoTime();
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
      String head = text.substring(0, readAt).toLowerCase(Locale.ROOT), field = "\ncontent-length: ";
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

    boolean gotOwnBody() {
      int at = bodyAt;
      for (int[] part : parts) {
        if (at + part[1] > out.limit() || !in.slice(part[0], part[1]).equals(out.slice(at, part[1]))) return false;
        at += part[1];
      }
      return status == 200 && at == out.limit();
    }
  }
}
