package shop;

public record Quote(String item, int total) {}
