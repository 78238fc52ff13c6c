import { authorityIn } from './authority.js';
import { folderWith } from './bridges.js';

/** A private authority and its certificates, which are removed when the test ends. */
export const authority = async () => authorityIn(await folderWith());
