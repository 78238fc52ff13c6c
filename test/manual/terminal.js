// A shell that stays open between commands, so that its variables and background jobs last.
import { startProcess } from '../support/processes.js';

export function openTerminal(options) {
  // It leads a process group of its own, which its jobs join. When it ends, it takes that group with it.
  const shell = startProcess('bash', [], { ...options, detached: true });
  shell.child.stdin.write(`exec 2>&1; trap 'kill -KILL -- -$$' EXIT\n`);

  return {
    /** Runs some lines, and resolves with what they printed and the exit code of the first that failed. */
    async type(lines) {
      shell.output = '';
      shell.child.stdin.write(`_code=; trap '_code=\${_code:-$?}' ERR\n{\n${lines}} </dev/null\n`);
      // The trap does not see a failure before `&&`, which shows only in the last status.
      shell.child.stdin.write('echo "[ended with ${_code:-$?}]"\n');
      const [, printed, code] = await shell.printed(/^(.*)\[ended with (\d+)\]\n/s);
      return { printed, code: Number(code) };
    },
    stop() {
      process.kill(-shell.child.pid, 'SIGKILL');
      return shell.exited;
    },
  };
}
