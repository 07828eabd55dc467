// What the page reads of the admin API. The Go types of the same names, in runtime and runtime/record, explain each field.

export type Channel = { server: string; id: string; label?: string };
export type Policy = { name: string; version: string; file: string };
export type Model = { name: string; state: string; cause?: string; until?: string; agents?: string[] };
export type Schedule = { name: string; cron: string; channel?: string; text: string; next: string };
export type ClusterNode = { name: string; state: string; version: string; seen: string; config_differs?: string[] | null };

export type Server = {
  id: string;
  state: string;
  pid?: number;
  url?: string;
  software?: string;
  legacy: boolean;
  channels: number;
  tools: string[] | null;
  grant: string[] | null;
  denied?: string[];
  warnings?: string[];
  last_error?: string;
  stderr?: string[];
};

export type Status = {
  state: string;
  hold?: string;
  store?: string;
  no_leader?: boolean;
  started?: string;
  policy: Policy;
  models: Model[];
  servers: Server[];
  schedules?: Schedule[];
  nodes?: ClusterNode[];
  warnings?: string[];
  closed?: Record<string, string>;
  conversations: number;
  approvals: number;
  parked: number;
  backlog: number;
  turns: number;
  unsent: number;
  tokens_today: number;
  budget_spent: boolean;
  rewrites: number;
};

/** What the host tells a token that it takes. */
export type Access = { control: boolean; status: Status };

export type Message = {
  seq: number;
  admitted: string;
  channel: Channel;
  author_id?: string;
  author_name?: string;
  text: string;
  outcome: string;
  why: string;
};

export type Found = { messages: Message[]; from: number; next: number; reached?: string };

export type Decision = { policy: Policy; actions: string[]; reason: string; fault?: string };

export type Delivery = {
  conversation: number;
  agent: string;
  state: string;
  asked: boolean;
  woke: boolean;
  steered?: boolean;
  gate?: string;
  turn?: { outcome: string; detail?: string };
  handover?: { from: string; to: string; note: string; outcome: string };
};

export type Story = Omit<Message, "seq"> & {
  message_id: string;
  thread?: string;
  decisions: Decision[];
  deliveries: Delivery[];
  approvals?: Approval[];
  replies: { state: string; text: string; error?: string }[];
  moves?: { kind: string; by: string; returned?: boolean; time: string }[];
};

export type Conversation = {
  id: number;
  agent: string;
  scope: string;
  live: boolean;
  busy: boolean;
  turns: number;
  unread: number;
  channels: Channel[];
  last_delivery: string;
};

export type Entry = {
  id: number;
  seq?: number;
  kind: string;
  time: string;
  author?: string;
  text: string;
  hidden?: boolean;
  message: { calls?: { id: string; name: string; input: unknown }[] };
};

export type Transcript = { entries: Entry[]; unread: Entry[] };
export type Branch = { number: number; present: boolean; from?: number; created: string; last: string };
export type Move = { branch?: number; messages: unknown[] | null; tools: string[] | null };

export type OpenTurn = {
  id: number;
  conversation: number;
  agent: string;
  channel: Channel;
  started: string;
  waits?: string;
  for_model?: boolean;
};

export type Parked = {
  id: number;
  kind: string;
  time: string;
  cause: string;
  channel: Channel;
  message_id?: string;
  text: string;
};

export type Approval = {
  id: string;
  tool: string;
  input: unknown;
  agent: string;
  conversation: number;
  channel: Channel;
  author_id?: string;
  expires?: string;
  state: string;
  by?: string;
};

export type Person = {
  server: string;
  id: string;
  name?: string;
  paired: boolean;
  admin: boolean;
  code?: string;
  waiting?: number;
  since: string;
};

export type Usage = {
  day: string;
  requests: number;
  input: number;
  output: number;
  cache_read: number;
  cache_write: number;
  cost?: number;
};
