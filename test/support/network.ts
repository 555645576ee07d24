import { once } from 'node:events';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { connect } from 'node:net';
import { pipeline } from 'node:stream';
import { execa } from 'execa';
import { onTestFinished } from 'vitest';

/** A proxy that tunnels to loopback ports. `targets` lists the CONNECT targets. */
export async function startFakeProxy() {
  const targets = [];
  const server = createServer().on('connect', ({ url }, client) => {
    targets.push(url);
    client.write('HTTP/1.1 200 OK\r\n\r\n');
    pipeline(client, connect(Number(url.split(':')[1]), '127.0.0.1'), client, () => {});
  });
  return { address: await listenOnLoopback(server), targets };
}

/** Starts an HTTPS server with a self-signed certificate, and returns its URL. */
export async function startUntrustedServer() {
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=127.0.0.1 -keyout -';
  const { stdout: pem } = await execa('openssl', request.split(' '));
  return `https://${await listenOnLoopback(createTlsServer({ key: pem, cert: pem }))}`;
}

async function listenOnLoopback(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return `127.0.0.1:${server.address().port}`;
}
