import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { freePorts, run, startProcess } from './processes.js';
import { needCondaPackage, needPackage } from './system-packages.js';

/** Debian's RabbitMQ 3, with classic queues. */
export async function startRabbit3() {
  const bin = '/usr/lib/rabbitmq/bin';
  await needPackage('rabbitmq-server', `${bin}/rabbitmq-server`);
  return startRabbit({ bin, path: process.env.PATH }, []);
}

/** RabbitMQ 4, on which a queue is a quorum queue unless it asks to be another kind. `settings` are lines of rabbitmq.conf. */
export async function startRabbit4({ consumerTimeout, settings = [] } = {}) {
  const prefix = await needCondaPackage('rabbitmq-server=4.2.5');
  const installed = {
    bin: join(prefix, 'lib/rabbitmq/sbin'),
    path: join(prefix, 'bin') + delimiter + process.env.PATH,
  };
  const impatience = consumerTimeout && `-rabbit consumer_timeout ${consumerTimeout} -rabbit channel_tick_interval 100`;
  return startRabbit(installed, ['default_queue_type = quorum', ...settings], impatience);
}

/** `more` is further lines of rabbitmq.conf, and `erlang` further arguments of its runtime. */
async function startRabbit({ bin, path }, more, erlang = '') {
  const [amqp091, epmdPort, distribution] = await freePorts(3);
  const data = await mkdtemp(join(tmpdir(), 'replyway-rabbit-'));
  await writeFile(join(data, 'plugins'), '[].');
  const settings = [
    `listeners.tcp.1 = 127.0.0.1:${amqp091}`,
    'log.console = true',
    'max_message_size = 8388608',
    ...more,
  ];
  await writeFile(join(data, 'rabbitmq.conf'), `${settings.join('\n')}\n`);
  const env = {
    PATH: path,
    LANG: 'C.UTF-8',
    HOME: data,
    ERL_EPMD_PORT: epmdPort,
    ERL_EPMD_ADDRESS: '127.0.0.1',
    RABBITMQ_NODENAME: `test${amqp091}@localhost`,
    RABBITMQ_DIST_PORT: distribution,
    RABBITMQ_CONFIG_FILE: join(data, 'rabbitmq.conf'),
    RABBITMQ_ENABLED_PLUGINS_FILE: join(data, 'plugins'),
    RABBITMQ_MNESIA_BASE: join(data, 'store'),
    RABBITMQ_LOG_BASE: data,
    RABBITMQ_PID_FILE: join(data, 'pid'),
    // With input allowed, the script becomes the Erlang process, and so its id is the one to stop.
    RABBITMQ_ALLOW_INPUT: 'true',
    RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS: `-noinput -start_epmd false +sbwt none +sbwtdcpu none +sbwtdio none -kernel inet_dist_use_interface {127,0,0,1} ${erlang}`,
  };
  const epmd = startProcess('epmd', [], { env });
  const launch = async () => {
    const started = startProcess(`${bin}/rabbitmq-server`, [], { env, cwd: data });
    await started.printed(/Server startup complete/);
    return started;
  };
  let broker = await launch();
  return {
    address: { amqp091 },
    pid: () => broker.child.pid,
    output: () => broker.output,
    control: async (...args) => (await run(`${bin}/rabbitmqctl`, args, { env, cwd: data })).stdout,
    kill: (signal) => broker.stop(signal),
    async relaunch() {
      broker = await launch();
    },
    async stop() {
      await broker.stop();
      await epmd.stop();
      await rm(data, { recursive: true, force: true });
    },
  };
}
