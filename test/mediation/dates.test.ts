import { afterEach, describe, expect, it, vi } from 'vitest';
import { formatDate, reformatDate } from '../../src/expressions/dates/index.ts';

afterEach(() => vi.unstubAllEnvs());

describe("as Java's DateTimeFormatter does", () => {
  it.each([
    ['UTC', 'y yy uuuu YYYY G GGGG GGGGG', '2024 24 2024 2025 AD Anno Domini A'],
    ['UTC', 'Q QQ QQQ QQQQ M MMM MMMM MMMMM', '4 04 Q4 4th quarter 12 Dec December D'],
    ['UTC', 'D d E EEEE EEEEE', '365 30 Mon Monday M'],
    ['UTC', "H k K h a mm ss S SSSSSS 'o''clock'", "0 24 0 12 AM 05 09 1 120000 o'clock"],
    ['UTC', 'X x xxx Z ZZZZ ZZZZZ z', 'Z +00 +00:00 +0000 GMT Z UTC'],
    ['Europe/Berlin', 'HH X XX XXX XXXX z zzzz', '01 +01 +0100 +01:00 +0100 CET Central European Standard Time'],
    ['America/St_Johns', 'd HH:mm X ZZZZ ZZZZZ z', '29 20:35 -0330 GMT-03:30 -03:30 NST'],
  ])('writes an instant in %s by %s', (zone, pattern, written) => {
    vi.stubEnv('TZ', zone);
    expect(formatDate(Date.parse('2024-12-30T00:05:09.120Z'), pattern)).toBe(written);
  });

  it.each([
    ['2024-100', 'yyyy-DDD', 'yyyy-MM-dd', '2024-04-09'],
    ['2024-100', 'yyyy-D', 'EEE d MMM', 'Tue 9 Apr'],
    ['0044-03-15 BC', 'yyyy-MM-dd G', 'uuuu y G', '-0043 44 BC'],
    ['+12345-03-15', 'uuuu-MM-dd', 'uuuu', '+12345'],
    ['2024-01-01 24', 'yyyy-MM-dd kk', 'd HH', '1 00'],
    ['2024-01-31 24:00', 'yyyy-MM-dd HH:mm', 'MM-dd HH', '02-01 00'],
    ['930', 'Hmm', 'HH:mm', '09:30'],
    ['00:30 PM', 'KK:mm a', 'HH:mm', '12:30'],
    ['10:00:00.123456789', 'HH:mm:ss.SSSSSSSSS', 'SSSSSS', '123456'],
    ['2024-07-01 10:00+0530', 'yyyy-MM-dd HH:mmZ', 'HH:mmXXX z', '10:00+05:30 +05:30'],
    ['2024-07-01 10:00 GMT-03:00', 'yyyy-MM-dd HH:mm ZZZZ', 'HH x', '10 -03'],
    ['2024-07-01 10:00 CEST', 'yyyy-MM-dd HH:mm z', 'HH XXX zzzz', '10 +02:00 Central European Summer Time'],
    ['2024-01-01 10:00 Eastern Standard Time', 'yyyy-MM-dd HH:mm zzzz', 'HH X z', '10 -05 EST'],
    ['2024-07-01 10:00 Asia/Tokyo', 'yyyy-MM-dd HH:mm z', 'HH X z', '10 +09 JST'],
  ])('reads %s by %s', (text, pattern, newPattern, written) => {
    expect(reformatDate(text, pattern, newPattern)).toBe(written);
  });

  it.each([
    ['2023-366', 'yyyy-DDD'],
    ['2024-04-10 100', 'yyyy-MM-dd DDD'],
    ['Mon 2024-04-09', 'EEE yyyy-MM-dd'],
    ['Foo 2024-04-09', 'EEE yyyy-MM-dd'],
    ['Q1 2024-04-09', 'QQQ yyyy-MM-dd'],
    ['2024-12-30 2024', 'yyyy-MM-dd YYYY'],
    ['2024-04-09 05', 'yyyy-MM-dd MM'],
    ['2024-04-09 XY', 'yyyy-MM-dd G'],
    ['09:00 PM', 'HH:mm a'],
    ['13:00 PM', 'hh:mm a'],
    ['24:01', 'HH:mm'],
    ['10:60', 'HH:mm'],
    ['10:00 +19:00', 'HH:mm XXX'],
    ['10:00 Nowhere', 'HH:mm z'],
  ])('refuses %s by %s', (text, pattern) => expect(reformatDate(text, pattern, "'read'")).toBeUndefined());
});

describe('beyond Java', () => {
  it.each([
    ['2024 Q3', 'yyyy QQQ', 'yyyy-MM-dd HH:mm', '2024-07-01 00:00'],
    ['Friday', 'EEEE', 'EEE', 'Fri'],
    ['Tue 9 Apr', 'EEE d MMM', 'EEEE dd/MM', 'Tuesday 09/04'],
    ['2023-04-09', 'YYYY-MM-dd', 'yyyy-MM-dd', '2023-04-09'],
    ['PM', 'a', 'HH', '12'],
    ['2024-07-01 10:00 IST', 'yyyy-MM-dd HH:mm z', 'XXX', '+05:30'],
  ])('takes the first time that agrees with %s', (text, pattern, newPattern, written) => {
    expect(reformatDate(text, pattern, newPattern)).toBe(written);
  });

  it('refuses a day that the month lacks, where Java takes the last day', () => {
    expect(reformatDate('2023-02-29', 'yyyy-MM-dd', 'd')).toBeUndefined();
  });
});

it('refuses a letter that it does not know, and a zone for a time that has none', () => {
  expect(reformatDate('2024-15', 'yyyy-ww', 'yyyy')).toBeUndefined();
  expect(formatDate(0, 'ww')).toBeUndefined();
  expect(reformatDate('10:00', 'HH:mm', 'HH X')).toBeUndefined();
});
