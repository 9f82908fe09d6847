/** Things that go wrong on request. `intercept`, `onEvent` and `onRecord` are general; the rest are shorthands. */
import type { StreamRecord } from './dynamodb/stream.js';
import type { CallRecord } from './runtime.js';
import type { Envelope } from './wire.js';

/** What happens to one call. The parts apply in this order. */
export interface Fault {
  /** The calling invocation is reported as timed out, now, but runs on. */
  timeOut?: boolean;
  /** The call takes this long to arrive. */
  holdMs?: number;
  /** The calling invocation dies before or after the call is done. To a user, the connection breaks. */
  crash?: 'before' | 'after';
  /** The answer, instead of doing the call. The status defaults to what AWS gives that code. */
  error?: { code: string; message?: string; status?: number };
  /** PutEvents answers 200, but these entries fail. */
  failEntry?: (index: number) => boolean;
  /** The answer takes this long to come back, and so may be stale. */
  holdReplyMs?: number;
  /** The call is done and the connection breaks. The SDK then retries, unless it was told not to. */
  loseReply?: boolean;
}

/** One delay, in milliseconds, for each copy that is delivered: `[]` drops, `[0, 0]` repeats, `[5000]` delays. */
export type Deliveries = number[];

export interface Choice<T> {
  when?: (occurrence: T) => boolean;
  /** Lets this many matches pass first. */
  skip?: number;
  /** @default until lifted */
  times?: number;
}

export interface CallChoice extends Choice<CallRecord> {
  service?: string;
  action?: string | string[];
  /** A `FunctionName`, or `user`. */
  caller?: string | string[];
}

export interface Injection {
  /** How many times the fault has been injected. */
  hits: number;
  lift(): void;
}

/** The first hook with an answer decides. */
class Hooks<T, Answer> {
  readonly #hooks = new Map<Injection, (occurrence: T) => Answer | undefined>();

  add(hook: (occurrence: T) => Answer | undefined): Injection {
    const injection: Injection = { hits: 0, lift: () => void this.#hooks.delete(injection) };
    this.#hooks.set(injection, hook);
    return injection;
  }

  ask(occurrence: T): Answer | undefined {
    for (const [injection, hook] of this.#hooks) {
      const answer = hook(occurrence);
      if (answer === undefined) continue;
      injection.hits++;
      return answer;
    }
    return undefined;
  }

  clear(): void {
    this.#hooks.clear();
  }
}

function chosen<T, Answer>(choice: Choice<T>, answer: Answer): (occurrence: T) => Answer | undefined {
  const { when, skip = 0, times = Infinity } = choice;
  let seen = 0;
  return (occurrence) => {
    if (seen >= skip + times || (when && !when(occurrence))) return undefined;
    return seen++ < skip ? undefined : answer;
  };
}

const among = (wanted: string | string[] | undefined, value: string): boolean =>
  wanted === undefined || [wanted].flat().includes(value);

const STATUS_BY_CODE: Record<string, number> = {
  AccessDenied: 403,
  UnauthorizedOperation: 403,
  NoSuchEntity: 404,
  DeleteConflict: 409,
  EntityAlreadyExists: 409,
  LimitExceeded: 409,
  InsufficientAddressCapacity: 500,
  InsufficientInstanceCapacity: 500,
  InternalError: 500,
  InternalException: 500,
  InternalFailure: 500,
  InternalServerError: 500,
  ServerInternal: 500,
  ServiceFailure: 500,
  RequestLimitExceeded: 503,
  ServiceUnavailable: 503,
  SlowDown: 503,
  Unavailable: 503,
};

export const statusOfCode = (code: string): number => STATUS_BY_CODE[code] ?? 400;

/** The parts of the cloud that faults act on directly. */
interface Targets {
  wipeTable(name: string): void;
  abortExecutions(when: (execution: { name: string; input: string }) => boolean): number;
}

export class Faults {
  readonly calls = new Hooks<CallRecord, Fault>();
  readonly events = new Hooks<Envelope, Deliveries>();
  readonly records = new Hooks<StreamRecord, Deliveries>();

  constructor(private readonly targets: Targets) {}

  /** Decides for every call, to any service, before it is done. Each of the SDK's retries is a call. */
  intercept(decide: (call: CallRecord) => Fault | undefined): Injection {
    return this.calls.add(decide);
  }

  /** Decides for every event that AWS itself emits. Unequal delays reorder them. */
  onEvent(decide: (event: Envelope) => Deliveries | undefined): Injection {
    return this.events.add(decide);
  }

  /** Decides for every stream record. An item's records keep their order, but a repeat may come after later ones. */
  onRecord(decide: (record: StreamRecord) => Deliveries | undefined): Injection {
    return this.records.add(decide);
  }

  inject({ service, action, caller, when, ...count }: CallChoice, fault: Fault): Injection {
    const matches = (call: CallRecord): boolean =>
      among(service, call.service) &&
      among(action, call.action) &&
      among(caller, call.caller) &&
      (when?.(call) ?? true);
    return this.intercept(chosen({ ...count, when: matches }, fault));
  }

  fail(choice: CallChoice, code: string, message?: string): Injection {
    return this.inject(choice, { error: { code, message } });
  }

  loseReply(choice: CallChoice): Injection {
    return this.inject(choice, { loseReply: true });
  }

  crash(choice: CallChoice, moment: 'before' | 'after'): Injection {
    return this.inject(choice, { crash: moment });
  }

  /** Delays the call. If the function times out meanwhile, the invocation is ended and the call never arrives. */
  hold(choice: CallChoice, holdMs: number): Injection {
    return this.inject(choice, { holdMs });
  }

  /** Times the invocation out at this call, and lets it go on from there after `holdMs`, beside its retry. */
  runOn(choice: CallChoice, holdMs: number): Injection {
    return this.inject(choice, { timeOut: true, holdMs });
  }

  failEntries(choice: CallChoice = {}, failEntry = (index: number): boolean => index === 0): Injection {
    return this.inject({ ...choice, action: 'PutEvents' }, { failEntry });
  }

  deliverEvents(deliveries: Deliveries, choice: Choice<Envelope> = {}): Injection {
    return this.onEvent(chosen(choice, deliveries));
  }

  deliverRecords(table: string, deliveries: Deliveries, choice: Choice<StreamRecord> = {}): Injection {
    const when = (record: StreamRecord): boolean =>
      record.eventSourceARN.includes(`:table/${table}/`) && (choice.when?.(record) ?? true);
    return this.onRecord(chosen({ ...choice, when }, deliveries));
  }

  /** Empties a table, with no stream records. */
  wipeTable(name: string): void {
    this.targets.wipeTable(name);
  }

  /** Stops running executions, and says how many. A step that has begun runs to its end. */
  abortExecutions(when: Parameters<Targets['abortExecutions']>[0] = () => true): number {
    return this.targets.abortExecutions(when);
  }

  liftAll(): void {
    for (const hooks of [this.calls, this.events, this.records]) hooks.clear();
  }
}
