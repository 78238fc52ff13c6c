// Preloaded into a process, this moves its wall clock by the milliseconds in this module's query string.
const skew = Number(new URL(import.meta.url).search.slice(1));
const RealDate = Date;

globalThis.Date = class extends RealDate {
  static now() {
    return RealDate.now() + skew;
  }

  constructor(...parts) {
    super(...(parts.length > 0 ? parts : [Date.now()]));
  }
};
