// Requests to the host.

export type Params = Record<string, string | number | boolean>;

/** The host answered, and said no. Any other error means that it did not answer. */
export class Refusal extends Error {
  constructor(
    message: string,
    readonly status: number,
  ) {
    super(message);
  }
}

export const isWrongToken = (error: unknown): boolean => error instanceof Refusal && error.status === 401;

export const describe = (error: unknown): string => (error instanceof Refusal ? error.message : "The host does not answer.");

const patienceMs = 30_000;

declare global {
  interface JSON {
    rawJSON?: (text: string) => unknown;
  }
}

/** Keeps the digits of a number that JavaScript would round, such as an id among a tool's arguments. */
function keepDigits(_key: string, value: unknown, context?: { source?: string }): unknown {
  const rounded = typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER;
  return rounded && context?.source && JSON.rawJSON ? JSON.rawJSON(context.source) : value;
}

/** The admin API, under one token. Its requests end with its signal. */
export class Api {
  constructor(
    readonly token: string,
    private readonly signal = new AbortController().signal,
  ) {}

  until(signal: AbortSignal): Api {
    return new Api(this.token, AbortSignal.any([this.signal, signal]));
  }

  get<T>(route: string, params: Params = {}): Promise<T> {
    const query = new URLSearchParams(Object.entries(params).map(([name, value]) => [name, String(value)]));
    return this.request(`${route}?${query}`, {});
  }

  post<T>(route: string, body: Params = {}): Promise<T> {
    return this.request(route, { method: "POST", body: JSON.stringify(body) });
  }

  private async request<T>(path: string, init: RequestInit): Promise<T> {
    // A header holds bytes, so a token outside ASCII goes as its UTF-8.
    const headers = { Authorization: `Bearer ${String.fromCharCode(...new TextEncoder().encode(this.token))}` };
    const signal = AbortSignal.any([this.signal, AbortSignal.timeout(patienceMs)]);
    const response = await fetch(`api/${path}`, { ...init, headers, signal });
    if (!response.ok) {
      const stated: { error?: string } = await response.json().catch(() => ({}));
      throw new Refusal(stated.error ?? `The host answered ${response.status}.`, response.status);
    }
    return JSON.parse(await response.text(), keepDigits);
  }
}
