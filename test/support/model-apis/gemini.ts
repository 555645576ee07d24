// The Gemini API: `models/MODEL:generateContent` and `:streamGenerateContent?alt=sse`.
import * as z from 'zod';

const Part = z.union([
  z.object({ text: z.string() }),
  z.object({ functionCall: z.object({ name: z.string(), args: z.record(z.string(), z.unknown()) }) }),
  z.object({ functionResponse: z.object({ name: z.string(), response: z.record(z.string(), z.unknown()) }) }),
]);

const Content = z.object({ role: z.enum(['user', 'model']), parts: z.array(Part).min(1) });

const countParts = (content, key: string) => content?.parts.filter((part) => key in part).length ?? 0;

const Request = z.strictObject({
  contents: z
    .array(Content)
    .refine((contents) => contents.at(-1)?.role === 'user', 'the last content must have the role "user"')
    .refine(
      (contents) =>
        contents.every(
          (content, index) =>
            countParts(content, 'functionResponse') === countParts(contents[index - 1], 'functionCall'),
        ),
      'the number of functionResponse parts must equal the number of functionCall parts before them',
    ),
  systemInstruction: z.object({ parts: z.array(z.object({ text: z.string() })) }).optional(),
  tools: z.array(z.object({ functionDeclarations: z.array(z.object({ name: z.string() })).optional() })).optional(),
  toolConfig: z.object({}).optional(),
  safetySettings: z.array(z.object({})).optional(),
  generationConfig: z.object({}).optional(),
});

const STATUS_NAMES = {
  400: 'INVALID_ARGUMENT',
  401: 'UNAUTHENTICATED',
  403: 'PERMISSION_DENIED',
  404: 'NOT_FOUND',
  429: 'RESOURCE_EXHAUSTED',
  503: 'UNAVAILABLE',
};

export const geminiApi = {
  path: /^\/v1(?:beta)?\/models\/(?<model>[^/:]+):(?:streamGenerateContent|generateContent)$/,

  parseRequest(body) {
    const parts = Request.parse(body)
      .contents.filter(({ role }) => role === 'user')
      .flatMap(({ parts }) => parts);
    const promptIndex = parts.findLastIndex((part) => 'text' in part);
    const responses = parts.slice(promptIndex).flatMap((part) => part.functionResponse?.response ?? []);
    return {
      cli: 'gemini',
      prompt: parts[promptIndex].text,
      results: responses.map(({ output, error }) => String(output ?? error)),
    };
  },

  buildError: (status, error) => ({ error: { code: status, status: STATUS_NAMES[status] ?? 'INTERNAL', ...error } }),

  /** A streamed text arrives in two chunks, as a model's would in many. */
  buildResponse(action, { model }, usage, url: URL) {
    const [name, args] = action.run ? ['run_shell_command', { command: action.run }] : [action.tool, action.input];
    const text = action.say ?? JSON.stringify(action.reply);
    const buildChunk = (part, isLast = true) => ({
      candidates: [{ index: 0, content: { role: 'model', parts: [part] }, finishReason: isLast ? 'STOP' : undefined }],
      modelVersion: model,
      usageMetadata: {
        promptTokenCount: usage.input + usage.cached,
        cachedContentTokenCount: usage.cached,
        candidatesTokenCount: isLast ? usage.output : 0,
        totalTokenCount: usage.input + usage.cached + (isLast ? usage.output : 0),
      },
    });
    const whole = buildChunk(name ? { functionCall: { name, args } } : { text });
    if (url.pathname.endsWith(':generateContent')) return { json: whole };
    if (url.searchParams.get('alt') !== 'sse') throw new Error('streamGenerateContent is served only with alt=sse');
    if (name) return { events: [whole] };
    const middleIndex = Math.ceil(text.length / 2);
    return {
      events: [buildChunk({ text: text.slice(0, middleIndex) }, false), buildChunk({ text: text.slice(middleIndex) })],
    };
  },
};
