/** The EC2 resources of one kind: their true state, and what EC2's eventually consistent API shows of it. */
import type { Filter } from '@aws-sdk/client-ec2';
import type { CheckContext } from '../access.js';
import type { Environment } from '../environment.js';
import { AwsError, invalidCombination, invalidValue } from '../errors.js';
import { pageOf, type Page } from '../paging.js';
import { tagValue, type Tags } from '../tags.js';
import { parseFilters, valuesOf, type Field, type ParsedFilter } from './filters.js';
import { ValueIndex } from './value-index.js';

export const MAX_IDS = 1000;
const MAX_RESULTS = 1000;

export interface Resource {
  id: string;
  tags: Tags;
}

type Reader<R> = { read(resource: R): Field }['read'];

export interface Kind<R extends Resource> {
  /** The prefix of its ids, without the last dash. */
  prefix: string;
  /** The resource type, as TagSpecifications and ARNs name it. */
  type: string;
  notFound: string;
  malformed: string;
  /** The filter that matches its id. */
  idFilter: string;
  /** Its other filters. Those on tags need not be listed. */
  filters: Record<string, Reader<R>>;
  /** The filters that are indexed, to avoid a scan. The id and tags always are. */
  indexed?: string[];
  untaggable?: boolean;
  /** Its IAM condition keys. Those on tags need not be listed. */
  context?(resource: R, environment: Environment): CheckContext;
  /**
   * Creates the resource when its id is first named. Only for kinds, such as subnets, where any well-formed id should
   * exist.
   */
  makeUp?(id: string, environment: Environment): R;
}

export interface Query {
  Filters?: Filter[];
  MaxResults?: number;
  NextToken?: string;
}

interface Entry<R> {
  resource: R;
  position: number;
  shownFrom: number;
  shownUntil: number;
  deleted: boolean;
  /** Its earlier versions, oldest first, for as long as a stale read may show them. */
  past: { until: number; was: R }[];
}

export class Table<R extends Resource> {
  private readonly entries: Entry<R>[] = [];
  private readonly byId = new Map<string, Entry<R>>();
  private readonly indexes = new Map<string, ValueIndex<Entry<R>>>();

  constructor(
    readonly kind: Kind<R>,
    private readonly environment: Environment,
  ) {}

  newId(): string {
    return `${this.kind.prefix}-${this.environment.uniqueHex()}`;
  }

  arn(id: string): string {
    const resource = `${this.kind.type}/${id}`;
    const ownerless = this.kind.type === 'image' || this.kind.type === 'snapshot';
    return ownerless
      ? `arn:aws:ec2:${this.environment.surroundings.region}::${resource}`
      : this.environment.arn('ec2', resource);
  }

  /** The API shows it only after `visibilityMs`, unless `shownFrom` says otherwise. */
  add(resource: R, shownFrom: number = this.environment.later(this.environment.knobs.visibilityMs)): R {
    const entry = {
      resource,
      position: this.entries.length,
      shownFrom,
      shownUntil: Infinity,
      deleted: false,
      past: [],
    };
    this.entries.push(entry);
    this.byId.set(resource.id, entry);
    this.index(entry);
    return resource;
  }

  update({ id }: { id: string }, changes: Partial<R>): void {
    const entry = this.stored(id);
    const { staleReads } = this.environment.knobs;
    if (staleReads) {
      const recent = entry.past.filter(({ until }) => this.environment.later(staleReads.maxAgeMs, until) >= Date.now());
      entry.past = [...recent, { until: Date.now(), was: { ...entry.resource } }];
    } else entry.past = [];
    Object.assign(entry.resource, changes);
    this.index(entry);
  }

  /** Deletes the resource. The entry stays, so that `makeUp` cannot bring the id back. */
  remove({ id }: { id: string }): void {
    Object.assign(this.stored(id), { deleted: true, shownUntil: Date.now() });
  }

  /** The API stops showing the resource after `afterMs`, but `get` and `all` still return it. */
  fade({ id }: { id: string }, afterMs: number): void {
    this.stored(id).shownUntil = this.environment.later(afterMs);
  }

  /** The resource as it truly is, whatever the API shows. */
  get(id: string | undefined): R | undefined {
    const entry = id === undefined ? undefined : this.entry(id);
    return entry && !entry.deleted ? entry.resource : undefined;
  }

  all(): R[] {
    return this.entries.filter((entry) => !entry.deleted).map((entry) => entry.resource);
  }

  /** The resources that truly have this value for a filter, whatever the API shows. */
  where(filter: string, value: string): R[] {
    const read = this.readerOf(filter);
    if (!read) throw new Error(`${this.kind.type} has no filter ${filter}`);
    const entries = this.isIndexed(filter) ? (this.indexes.get(filter)?.holdersOf(value) ?? []) : this.entries;
    return entries.filter((it) => !it.deleted && valuesOf(read(it.resource)).includes(value)).map((it) => it.resource);
  }

  /** Finds the resource for a write. As on EC2, one that is too new to be visible is not found. */
  require(id: string): R {
    const resource = this.shown(this.wellFormedEntry(id), Date.now());
    if (!resource) throw this.notFound([id]);
    return resource;
  }

  /** The resource as it was at `at`, so that a stale read of another table embeds details of the same age. */
  asOf(id: string, at: number): R | undefined {
    const entry = this.byId.get(id);
    return entry && at < entry.shownUntil ? this.version(entry, at) : undefined;
  }

  /** The moment that one read shows: now, unless it is stale. */
  readTime(): number {
    const { knobs, surroundings } = this.environment;
    if (!knobs.staleReads || surroundings.random() >= knobs.staleReads.probability) return Date.now();
    return this.environment.later(-surroundings.random() * knobs.staleReads.maxAgeMs);
  }

  /** Answers a Describe call. An id that is not found fails it; a filter only leaves things out. */
  describe(ids: string[] | undefined, query: Query, at: number = this.readTime()): Page<R> {
    if (!ids?.length) {
      const filters = this.parse(query.Filters);
      return ec2Page(this.environment, query, (start) => this.matching(filters, at, start));
    }
    if (query.MaxResults !== undefined)
      throw invalidCombination('A list of ids cannot be used with the parameter maxResults');
    if (ids.length > MAX_IDS) throw invalidValue(`A call may name at most ${MAX_IDS} ids`);
    const filters = this.parse(query.Filters);
    const unique = [...new Set(ids)];
    const found = unique.map((id) => this.read(this.wellFormedEntry(id), at));
    const absent = unique.filter((_, index) => !found[index]);
    if (absent.length > 0) throw this.notFound(absent);
    return { items: found.filter((it): it is R => it !== undefined && filters.every((filter) => filter.accepts(it))) };
  }

  /** A Describe call that has no pages. */
  describeAll(filters: Filter[] | undefined, at: number = this.readTime()): R[] {
    return Array.from(this.matching(this.parse(filters), at, 0), ([, resource]) => resource);
  }

  notFound(ids: string[]): AwsError {
    const subject = ids.length > 1 ? `IDs '${ids.join(', ')}' do` : `ID '${ids.join()}' does`;
    return new AwsError(this.kind.notFound, `The ${this.kind.type} ${subject} not exist`);
  }

  *matching(filters: ParsedFilter<R>[], at: number, start: number): Iterable<[position: number, resource: R]> {
    const candidates = this.candidates(filters);
    const entries = candidates ?? this.entries;
    for (let index = candidates ? 0 : start; index < entries.length; index++) {
      const entry = entries[index];
      if (!entry || entry.position < start) continue;
      const resource = this.read(entry, at);
      if (resource && filters.every((filter) => filter.accepts(resource))) yield [entry.position, resource];
    }
  }

  parse(filters: Filter[] | undefined): ParsedFilter<R>[] {
    return parseFilters<R>(filters, (name) => this.readerOf(name));
  }

  private candidates(filters: ParsedFilter<R>[]): Entry<R>[] | undefined {
    let fewest: Set<Entry<R>> | undefined;
    for (const { name, patterns } of filters) {
      let found: Set<Entry<R>> | undefined;
      if (name === this.kind.idFilter && patterns.every((pattern) => pattern.exact)) {
        found = new Set(patterns.flatMap((pattern) => this.entry(pattern.prefix) ?? []));
      } else if (this.isIndexed(name)) {
        const index = this.indexes.get(name);
        found = index ? index.candidates(patterns) : new Set();
      }
      if (found && found.size < (fewest?.size ?? Infinity)) fewest = found;
    }
    return fewest && [...fewest].sort((a, b) => a.position - b.position);
  }

  private readerOf(name: string): Reader<R> | undefined {
    if (name === this.kind.idFilter) return (resource) => resource.id;
    if (Object.hasOwn(this.kind.filters, name)) return this.kind.filters[name];
    if (this.kind.untaggable) return undefined;
    if (name === 'tag-key') return (resource) => Object.keys(resource.tags);
    if (name === 'tag-value') return (resource) => Object.values(resource.tags);
    return name.startsWith('tag:') ? (resource) => tagValue(resource.tags, name.slice(4)) : undefined;
  }

  private isIndexed(name: string): boolean {
    return name.startsWith('tag:') || (this.kind.indexed?.includes(name) ?? false);
  }

  private index(entry: Entry<R>): void {
    const tagFilters = Object.keys(entry.resource.tags).map((key) => `tag:${key}`);
    for (const name of [...(this.kind.indexed ?? []), ...tagFilters]) {
      let index = this.indexes.get(name);
      if (!index) this.indexes.set(name, (index = new ValueIndex()));
      for (const value of valuesOf(this.readerOf(name)?.(entry.resource))) index.add(value, entry);
    }
  }

  private isWellFormed(id: string): boolean {
    const { prefix } = this.kind;
    return id.startsWith(`${prefix}-`) && /^[0-9a-f]{8}([0-9a-f]{9})?$/.test(id.slice(prefix.length + 1));
  }

  private stored(id: string): Entry<R> {
    const entry = this.byId.get(id);
    if (!entry) throw new Error(`The account has no ${id}`);
    return entry;
  }

  private entry(id: string): Entry<R> | undefined {
    if (
      this.kind.makeUp &&
      !this.byId.has(id) &&
      this.isWellFormed(id) &&
      !this.environment.knobs.missing.includes(id)
    ) {
      this.add(this.kind.makeUp(id, this.environment), -Infinity);
    }
    return this.byId.get(id);
  }

  private wellFormedEntry(id: string): Entry<R> | undefined {
    if (!this.isWellFormed(id))
      throw new AwsError(this.kind.malformed, `Invalid id: "${id}" (expecting "${this.kind.prefix}-...")`);
    return this.entry(id);
  }

  private version(entry: Entry<R>, at: number): R {
    return entry.past.find(({ until }) => until > at)?.was ?? entry.resource;
  }

  private shown(entry: Entry<R> | undefined, at: number): R | undefined {
    if (!entry || at < entry.shownFrom || at >= entry.shownUntil) return undefined;
    return this.environment.knobs.missing.includes(entry.resource.id) ? undefined : this.version(entry, at);
  }

  private read(entry: Entry<R> | undefined, at: number): R | undefined {
    const resource = this.shown(entry, at);
    const { knobs, surroundings } = this.environment;
    const tagless = resource && knobs.taglessReads > 0 && surroundings.random() < knobs.taglessReads;
    return tagless ? { ...resource, tags: {} } : resource;
  }
}

export function ec2Page<T>(
  environment: Environment,
  query: Query,
  from: (start: number) => Iterable<[number, T]>,
): Page<T> {
  const { MaxResults: limit, NextToken: token } = query;
  if (limit !== undefined && (limit < 5 || limit > MAX_RESULTS)) {
    throw invalidValue(
      `Value ( ${limit} ) for parameter maxResults is invalid. Expecting a value from 5 to ${MAX_RESULTS}.`,
    );
  }
  const badToken = (): AwsError => new AwsError('InvalidPaginationToken', `The token '${token}' is invalid.`);
  return pageOf(environment.knobs, { token: token || undefined, limit, from, badToken });
}
