import {
  type AgentCapabilities,
  type ClientContext,
  type InitializeResponse,
  type NewSessionResponse,
  PROTOCOL_VERSION,
  type SessionConfigOption,
  type SetSessionConfigOptionResponse,
} from '@agentclientprotocol/sdk';
import type { BridgeRequest } from '../messages.ts';
import { printEvent } from './transcript.ts';

export async function initializeAgent(agent: ClientContext): Promise<AgentCapabilities> {
  // With no client capabilities, the program runs its own tools.
  const params = { protocolVersion: PROTOCOL_VERSION, clientCapabilities: {} };
  const { protocolVersion, agentCapabilities = {} } = await agent.request<InitializeResponse>('initialize', params);
  if (protocolVersion !== PROTOCOL_VERSION)
    throw new Error(`Unsupported protocol version ${protocolVersion}, expected ${PROTOCOL_VERSION}`);
  return agentCapabilities;
}

/** Creates a session, or resumes `session`. */
export async function openSession(
  agent: ClientContext,
  { sessionCapabilities, loadSession }: AgentCapabilities,
  { session: sessionId, directories }: BridgeRequest,
): Promise<NewSessionResponse> {
  const additionalDirectories = sessionCapabilities?.additionalDirectories ? directories : undefined;
  const params = { cwd: process.cwd(), mcpServers: [], additionalDirectories };
  if (sessionId === undefined) return agent.request('session/new', params);
  if (!sessionCapabilities?.resume && !loadSession) throw new Error('The program cannot resume a session');
  // `session/load` also replays the history.
  const response = sessionCapabilities?.resume
    ? await agent.request('session/resume', { ...params, sessionId })
    : await agent.request('session/load', { ...params, sessionId });
  return { sessionId, configOptions: response?.configOptions };
}

/** Selects `model` and `effort`, and returns the session's model. Throws if `model` cannot be selected. */
export async function configureSession(
  agent: ClientContext,
  { sessionId, configOptions }: NewSessionResponse,
  { model, effort }: BridgeRequest,
): Promise<string | undefined> {
  let options = configOptions ?? [];
  /** Returns the reason if `name` cannot be selected. */
  async function selectOption(category: string, name: string): Promise<string | undefined> {
    const option = findSelectOption(options, category);
    if (!option) return 'it offers no choice over ACP, so pass its own option in `args`';
    const choice = option.choices.find(({ value }) => value === name) ?? option.choices.find(isNamed(name));
    if (!choice) return `it offers ${option.choices.map(({ value }) => value).join(', ')}`;
    if (choice.value === option.currentValue) return undefined;
    const params = { sessionId, configId: option.id, value: choice.value };
    // The model may decide which other options exist.
    const response = await agent.request<SetSessionConfigOptionResponse>('session/set_config_option', params);
    options = response.configOptions ?? options;
    return undefined;
  }

  const modelError = model && (await selectOption('model', model));
  if (modelError) throw new Error(`Cannot select the model "${model}": ${modelError}.`);
  const effortError = effort && (await selectOption('thought_level', effort).catch(String));
  if (effortError) printEvent({ type: 'warning', text: `\`effort: ${effort}\` has no effect: ${effortError}.` });
  return model ?? findSelectOption(options, 'model')?.currentValue;
}

const isNamed = (name: string) => (choice: { name: string }) => choice.name.toLowerCase() === name.toLowerCase();

function findSelectOption(options: SessionConfigOption[], category: string) {
  const option = options.find((candidate) => candidate.category === category);
  if (option?.type !== 'select') return undefined;
  return { ...option, choices: option.options.flatMap((entry) => ('options' in entry ? entry.options : [entry])) };
}
