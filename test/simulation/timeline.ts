/** What the account truly held, from each change to the next. */
import type { Account, Instance, Profile } from '../../lib/local/account/index.js';
import type { Tags } from '../../lib/model/tags.js';
import { SHARED } from './user-resources.js';

export interface Moment {
  until: number;
  instances: Map<string, Instance>;
  /** Of instances, interfaces, volumes and shared resources, by id. */
  tags: Map<string, Tags>;
  profiles: Map<string, Profile>;
}

export const hasTags = (actual: Tags | undefined, wanted: Tags): boolean =>
  Object.entries(wanted).every(([key, value]) => actual?.[key] === value);

export class Timeline {
  readonly #moments: Moment[] = [];

  constructor(private readonly account: Account) {
    this.snap();
  }

  get now(): Moment {
    return this.#moments.at(-1)!;
  }

  /** The moment before the last change. */
  get previous(): Moment {
    return this.#moments.at(-2) ?? this.now;
  }

  since(from: number): Moment[] {
    return this.#moments.filter(({ until }) => until >= from);
  }

  snap(): void {
    const { account } = this;
    const last = this.#moments.at(-1);
    if (last) last.until = Date.now();
    const shared = SHARED.map((id) => ({ id, tags: account.tagsOf(id) }));
    const tagged = [...account.instances(), ...account.interfaces(), ...account.volumes(), ...shared];
    this.#moments.push({
      until: Infinity,
      instances: new Map(account.instances().map((one) => [one.id, { ...one }])),
      tags: new Map(tagged.map(({ id, tags }) => [id, { ...tags }])),
      profiles: new Map(account.profiles().map((one) => [one.name, { ...one, tags: { ...one.tags } }])),
    });
  }
}
