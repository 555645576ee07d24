import { execa } from 'execa';

/** Serves the repository with `git http-backend`, and requires `token` as the password. */
export async function serveGit({ repo, token }, request, path, body) {
  const [, password] = Buffer.from(request.headers.authorization?.replace(/^Basic /, '') ?? '', 'base64')
    .toString()
    .split(':');
  if (password !== token) return { status: 401, headers: { 'www-authenticate': 'Basic realm="git"' }, body: '' };
  const { stdout } = await execa('git', ['http-backend'], {
    input: body,
    encoding: 'buffer',
    stripFinalNewline: false,
    extendEnv: false,
    reject: false,
    env: {
      PATH: process.env.PATH,
      GIT_CONFIG_NOSYSTEM: '1',
      GIT_HTTP_EXPORT_ALL: '1',
      GIT_PROJECT_ROOT: repo,
      REMOTE_USER: 'bot',
      REQUEST_METHOD: request.method,
      PATH_INFO: path,
      QUERY_STRING: request.url.split('?')[1] ?? '',
      CONTENT_TYPE: request.headers['content-type'] ?? '',
      HTTP_CONTENT_ENCODING: request.headers['content-encoding'] ?? '',
    },
  });
  const output = Buffer.from(stdout);
  const headerEnd = output.indexOf('\r\n\r\n');
  const lines = output.toString('utf8', 0, headerEnd).split('\r\n');
  const { Status = '200', ...headers } = Object.fromEntries(lines.map((line) => line.split(': ')));
  return { status: Number.parseInt(Status, 10), headers, body: output.subarray(headerEnd + 4) };
}
