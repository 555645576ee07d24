// An MCP server on stdio. Its only tool, `env`, returns the server's environment.
import { McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';

serveStdio(() => {
  const server = new McpServer({ name: 'environment', version: '1.0.0' });
  server.registerTool('env', { description: 'Returns the environment.' }, () => ({
    content: [{ type: 'text', text: JSON.stringify(process.env) }],
  }));
  return server;
});
