import java.util.*;
import java.util.concurrent.TimeUnit;

/** One run of a load: its clock, the body of each request, and what came of them. */
final class Tally {
  private static final int ID_DIGITS = 10;
  private static long lastId;
  private final long start = System.nanoTime(), end;
  private final List<Long> latencies = new ArrayList<>();
  long errors;

  Tally(int seconds) {
    end = start + TimeUnit.SECONDS.toNanos(seconds);
  }

  /** Every body starts with an id of its own, so that a crossed reply counts as an error. */
  static String nextId() {
    return Long.toString(++lastId + (long) Math.pow(10, ID_DIGITS - 1));
  }

  static String padding(int bytes) {
    return "x".repeat(bytes - ID_DIGITS);
  }

  static String idOf(String body) {
    return body.substring(0, Math.min(ID_DIGITS, body.length()));
  }

  boolean isRunning() {
    return System.nanoTime() < end;
  }

  void served(long sentAt) {
    latencies.add(System.nanoTime() - sentAt);
  }

  String json() {
    double elapsed = (System.nanoTime() - start) / 1e9;
    int served = latencies.size();
    Collections.sort(latencies);
    return String.format(Locale.ROOT, "{\"served\":%d,\"errors\":%d,\"seconds\":%f,\"p50\":%f,\"p99\":%f}", served, errors, elapsed,
        served == 0 ? 0 : latencies.get(served / 2) / 1e6, served == 0 ? 0 : latencies.get(served * 99 / 100) / 1e6);
  }
}
