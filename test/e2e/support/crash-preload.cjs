// Preloaded into every Node process of a test. It kills the CLI or the service with SIGKILL just after a durable write,
// unless CRASH_LOG shows that an earlier process was killed at that write. So each restart gets one write further.
const childProcess = require('node:child_process');
const fs = require('node:fs');
const { basename, relative } = require('node:path');

const { CRASH_LOG, CRASH_EVERYWHERE, CODEARMY_HOME } = process.env;
const { appendFileSync, readFileSync } = fs;
const program = basename(process.argv[1] ?? '', '.js');
/** Locks, and pages that are rendered again from the events. */
const DERIVED = /^\.runtime\/service|^[^.][^/]*\/(?!events\.jsonl|run\.json|steps\/|plans\/)|\/state\.json/;

function crashOnce(write) {
  // Without the names that differ between attempts: temporary files, inbox messages, checkpoints and hashes.
  const line = `${program} ${write.replace(/\d{8}T\d{6}Z|[\da-f-]{12,}|\.\d+(?=$| )/g, '*')}\n`;
  if (readFileSync(CRASH_LOG, 'utf8').includes(line)) return;
  appendFileSync(CRASH_LOG, line);
  process.kill(process.pid, 'SIGKILL');
}

function crashAfterChange(operation, file) {
  const path = relative(CODEARMY_HOME, String(file));
  if (path.startsWith('..') || path.startsWith('.runtime/service')) return;
  if (CRASH_EVERYWHERE || !DERIVED.test(path)) crashOnce(`${operation} ${path}`);
}

/** Calls `after` with the arguments once `fs[name]` has succeeded, in its synchronous, callback and promise forms. */
function intercept(name, after, isEffective = () => true) {
  const [synchronous, withCallback, withPromise] = [fs[`${name}Sync`], fs[name], fs.promises[name]];
  const getHook = (args) => (isEffective(...args) ? () => after(...args) : () => {});
  fs[`${name}Sync`] = (...args) => {
    const hook = getHook(args);
    synchronous(...args);
    hook();
  };
  fs[name] = (...args) => {
    const [callback, hook] = [args.pop(), getHook(args)];
    withCallback(...args, (error) => {
      if (!error) hook();
      callback(error);
    });
  };
  if (withPromise) fs.promises[name] = async (...args) => ((hook) => withPromise(...args).then(hook))(getHook(args));
}

if (program === 'cli' || program === 'worker') {
  intercept('rename', (_, target) => crashAfterChange('rename', target));
  intercept('rm', (file) => crashAfterChange('remove', file), fs.existsSync);
  intercept('fdatasync', (descriptor) => crashOnce(`sync events.jsonl at byte ${fs.fstatSync(descriptor).size}`));
}

if (CRASH_EVERYWHERE && program === 'worker') {
  intercept('writeFile', (file) => typeof file === 'string' && crashAfterChange('write', file));
  // Git makes its writes in processes that the service starts through its helper.
  const { fork } = childProcess;
  childProcess.fork = (...args) => {
    const helper = fork(...args);
    const commands = new Map();
    const send = helper.send.bind(helper);
    helper.send = (message) => {
      const { command, env } = message.request;
      if (command[0] !== 'ps')
        commands.set(message.id, `${JSON.stringify(command).slice(0, 150)} ${env.CODEARMY_STEP}`);
      return send(message);
    };
    return helper.on('message', ({ id }) => commands.has(id) && crashOnce(`run ${commands.get(id)}`));
  };
}
