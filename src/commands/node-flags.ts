// The flags of Node that `replyway run` wants from the start. Without them, Node 24 and later take twice the memory under load.

const FLAGS = [
  // The young generation stays the size that it has in Node 20.
  '--max-semi-space-size=16',
  // The mid-tier compiler takes 30 MB.
  '--no-maglev',
  // With many calls in progress, V8 would take their objects for lasting ones, and leave them to its full collections.
  '--no-allocation-site-pretenuring',
];

/** Node 22.15 and later have this, but not on Windows. */
type Execve = (file: string, argv: readonly string[]) => never;

/** Whether Node was given this flag, or its opposite, in either spelling. */
function isGiven(flag: string): boolean {
  const name = flag.replace(/^--(no-)?|=.*/g, '');
  return [...process.execArgv, process.env.NODE_OPTIONS ?? ''].some((given) =>
    given.replaceAll('_', '-').includes(name),
  );
}

/** A new program would lose a channel to the parent, such as a process manager's, and a file that a shell has opened for it. */
function dependsOnOpenFiles(): boolean {
  return process.send !== undefined || process.argv.some((word) => /^\/(dev|proc\/self)\/fd\//.test(word));
}

/** Starts Node again in this same process, with those of the flags that it lacks. It returns only if it does not. */
export function restartWithFlags(): void {
  const { execve, permission } = process as { execve?: Execve; permission?: object };
  const lacking = FLAGS.filter((flag) => !isGiven(flag));
  if (!execve || permission || process.platform === 'win32' || lacking.length === 0 || dependsOnOpenFiles()) return;
  execve(process.execPath, [process.execPath, ...lacking, ...process.execArgv, ...process.argv.slice(1)]);
}
