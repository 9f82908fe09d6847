/** EC2's filters: AND-ed, each with OR-ed values that may hold wildcards. */
import type { Filter } from '@aws-sdk/client-ec2';
import { AwsError, invalidValue } from '../errors.js';

const MAX_FILTERS = 50;
const MAX_VALUES = 200;
const MAX_VALUE_LENGTH = 255;

export type Field = string | number | boolean | undefined | readonly string[];

export interface Pattern {
  /** The text before the first wildcard, which is all of it when `exact`. */
  prefix: string;
  exact: boolean;
  matches(text: string): boolean;
}

export interface ParsedFilter<T> {
  name: string;
  patterns: Pattern[];
  accepts(item: T): boolean;
}

const ANY_RUN = Symbol('*');
const AT_MOST_ONE = Symbol('?');
type Token = string | typeof ANY_RUN | typeof AT_MOST_ONE;

/**
 * Matches wildcards by following every prefix that can match so far, because a regular expression could backtrack for
 * ever.
 */
function matchesTokens(tokens: Token[], text: string): boolean {
  const characters = Array.from(text);
  let reached = [true, ...characters.map(() => false)];
  for (const token of tokens) {
    const before = reached;
    const first = before.indexOf(true);
    if (first < 0) return false;
    reached = before.map((here, at) => {
      if (token === ANY_RUN) return at >= first;
      if (token === AT_MOST_ONE) return here || before[at - 1] === true;
      return before[at - 1] === true && characters[at - 1] === token;
    });
  }
  return reached.at(-1) === true;
}

function patternOf(value: string): Pattern {
  const tokens = (value.match(/\\[*?\\]|./gsu) ?? []).map((part): Token => {
    if (part === '*') return ANY_RUN;
    if (part === '?') return AT_MOST_ONE;
    return part.startsWith('\\') ? part.slice(-1) : part;
  });
  const wildcard = tokens.findIndex((token) => typeof token !== 'string');
  const prefix = (wildcard < 0 ? tokens : tokens.slice(0, wildcard)).join('');
  if (wildcard < 0) return { prefix, exact: true, matches: (text) => text === prefix };
  const rest = tokens.slice(wildcard);
  const anyEnding = rest.length === 1 && rest[0] === ANY_RUN;
  return {
    prefix,
    exact: false,
    matches: (text) => text.startsWith(prefix) && (anyEnding || matchesTokens(rest, text.slice(prefix.length))),
  };
}

export function valuesOf(field: Field): readonly string[] {
  if (field === undefined) return [];
  return typeof field === 'object' ? field : [String(field)];
}

/** `readerOf` gives the way to read the field that a filter names, if there is such a filter. */
export function parseFilters<T>(
  filters: Filter[] | undefined = [],
  readerOf: (name: string) => ((item: T) => Field) | undefined,
): ParsedFilter<T>[] {
  const values = filters.flatMap((filter) => filter.Values ?? []);
  if (filters.length > MAX_FILTERS) {
    throw new AwsError('FilterLimitExceeded', `The maximum number of filters on a single call is ${MAX_FILTERS}`);
  }
  if (values.length > MAX_VALUES) {
    throw new AwsError(
      'FilterLimitExceeded',
      `The maximum number of filter values specified on a single call is ${MAX_VALUES}`,
    );
  }
  if (values.some((value) => value.length > MAX_VALUE_LENGTH)) {
    throw new AwsError(
      'FilterLimitExceeded',
      `The maximum length for a filter value is ${MAX_VALUE_LENGTH} characters`,
    );
  }
  return filters.map(({ Name: name = '', Values = [] }) => {
    const read = readerOf(name);
    if (!read) throw invalidValue(`The filter '${name}' is invalid`);
    if (Values.length === 0) throw invalidValue(`The filter '${name}' must have at least one value`);
    const patterns = Values.map(patternOf);
    const accepts = (item: T): boolean => valuesOf(read(item)).some((text) => patterns.some((it) => it.matches(text)));
    return { name, patterns, accepts };
  });
}
