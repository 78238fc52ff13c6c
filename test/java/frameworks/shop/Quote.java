package shop;

public record Quote(String item, int total) {
  public static Quote of(Order order) {
    return new Quote(order.item(), order.quantity() * 25);
  }
}
