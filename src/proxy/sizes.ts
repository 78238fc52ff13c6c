// The schema of a size, such as `10MiB`.
import { z } from 'zod';

const BYTES = { B: 1, KB: 1e3, MB: 1e6, GB: 1e9, KiB: 2 ** 10, MiB: 2 ** 20, GiB: 2 ** 30 };
const SIZE_PATTERN = /^(\d+(?:\.\d+)?) ?(B|KB|MB|GB|KiB|MiB|GiB)$/;

/** A size as a configuration writes it, parsed to bytes. */
export const size = z
  .string({
    error: ({ input }) =>
      input === undefined ? 'is required' : 'must be a size with its unit, such as 512KiB or 10MiB',
  })
  .trim()
  .regex(SIZE_PATTERN)
  .transform((text) => {
    const [, amount, unit] = SIZE_PATTERN.exec(text) ?? [];
    return Math.round(Number(amount) * BYTES[unit as keyof typeof BYTES]);
  })
  .meta({ title: 'size' });
