/** From YAML's trees to plain values, with aliases and merges written out. */
import { type Alias, type Document, type Node, type YAMLMap, isAlias, isMap, isNode, isScalar, isSeq } from 'yaml';
import { MAX_DEPTH, TOO_DEEP } from '../../client/limits.js';
import { type Path, problem, quote } from '../../model/problems.js';
import { type Expected, expectedAt } from './expected.js';
import { Unreadable } from './problem.js';
import { scalarComplaint, scalarValue } from './scalars.js';
import { MIB } from './source.js';

/** Of one file, with every alias and merge written out. */
const MAX_EXPANDED_VALUES = 1_000_000;
const MAX_EXPANDED_MIB = 256;

interface MapEntry {
  key: Node;
  value: Node | undefined;
}

export const offsetOf = (node: Node): number => node.range?.[0] ?? 0;

/** Reads the documents of one file, and counts what they expand to. */
export class ValueReader {
  /** What is wrong, by its place in the text. An aliased node is read many times, and reported once. */
  readonly complaints = new Map<number, string>();
  private readonly targets = new Map<Alias, Node>();
  private readonly entries = new Map<YAMLMap, Map<string, MapEntry>>();
  private values = 0;
  private bytes = 0;

  /** Binds each alias to its anchor in one pass; the library searches the document for each. */
  open(document: Document.Parsed): Node | undefined {
    this.targets.clear();
    this.entries.clear();
    this.bind(document.contents, new Map());
    return this.resolve(document.contents);
  }

  private bind(node: unknown, anchors: Map<string, Node>): void {
    if (isAlias(node)) {
      const target = anchors.get(node.source);
      const fix = 'define it earlier in the same document, or quote a value that starts with *';
      if (target) this.targets.set(node, target);
      else this.complaints.set(offsetOf(node), `the anchor ${quote(node.source)} is not known; ${fix}`);
    } else if (isNode(node)) {
      if (node.anchor) anchors.set(node.anchor, node);
      if (!isScalar(node) && node.tag && !/:(map|seq)$/.test(node.tag)) {
        throw new Unreadable(`the type ${node.tag} is not supported; use a plain map or list`, offsetOf(node));
      }
      const children = isMap(node)
        ? node.items.flatMap(({ key, value }) => [key, value])
        : isSeq(node)
          ? node.items
          : [];
      for (const child of children) this.bind(child, anchors);
    }
  }

  resolve(node: unknown): Node | undefined {
    if (isAlias(node)) return this.targets.get(node);
    return isNode(node) ? node : undefined;
  }

  private spend(node: Node, bytes = 0): void {
    this.values += 1;
    this.bytes += bytes;
    if (this.values <= MAX_EXPANDED_VALUES && this.bytes <= MAX_EXPANDED_MIB * MIB) return;
    const limits = `${MAX_EXPANDED_VALUES.toLocaleString('en-US')} values or ${MAX_EXPANDED_MIB} MiB`;
    throw new Unreadable(`expands to more than ${limits}, with its aliases written out; split it`, offsetOf(node));
  }

  /** A map's own keys win over those that it merges with `<<`, and earlier merges over later. */
  entriesOf(map: YAMLMap, merges = 0): Map<string, MapEntry> {
    const known = this.entries.get(map);
    if (known) return known;
    if (merges > MAX_DEPTH) throw new Unreadable(`merges itself, or more than ${MAX_DEPTH} maps deep`, offsetOf(map));
    const entries = new Map<string, MapEntry>();
    const merged: unknown[] = [];
    for (const pair of map.items) {
      const key = this.resolve(pair.key);
      const value = this.resolve(pair.value);
      if (!isScalar(key) || !key.source) {
        this.complaints.set(offsetOf(key ?? map), 'a key must be text; quote it, and fill in any {{ template }} first');
      } else if (key.type === 'PLAIN' && key.source === '<<') {
        for (const one of isSeq(value) ? value.items : [value]) merged.push(one);
      } else if (entries.has(key.source)) {
        this.complaints.set(
          offsetOf(key),
          `the key ${quote(key.source)} is given twice; remove one, or add --- between items`,
        );
      } else {
        entries.set(key.source, { key, value });
      }
    }
    for (const source of merged.map((node) => this.resolve(node))) {
      if (source && !isMap(source)) this.complaints.set(offsetOf(map), '<< must merge a map, or a list of maps');
      for (const [name, entry] of isMap(source) ? this.entriesOf(source, merges + 1) : []) {
        this.spend(map);
        if (!entries.has(name)) entries.set(name, entry);
      }
    }
    this.entries.set(map, entries);
    return entries;
  }

  /** A null in a map means absent, and is left out. */
  read(node: Node | undefined, expected: Expected, path: Path = []): unknown {
    if (!node) return null;
    if (isScalar(node)) {
      this.spend(node, node.source?.length);
      const complaint = scalarComplaint(node);
      if (complaint) this.complaints.set(offsetOf(node), problem(path, complaint).message);
      return scalarValue(node, expected);
    }
    this.spend(node);
    if (path.length >= MAX_DEPTH) throw new Unreadable(problem(path.slice(0, 1), TOO_DEEP).message, offsetOf(node));
    const readAt = (step: string | number, inner: unknown): unknown =>
      this.read(this.resolve(inner), expectedAt(expected, step), [...path, step]);
    if (isSeq(node)) return node.items.map((inner, index) => readAt(index, inner));
    const pairs = [...this.entriesOf(node as YAMLMap)].map(([name, { key, value }]) => {
      this.spend(key, name.length);
      return [name, readAt(name, value)] as const;
    });
    return Object.fromEntries(pairs.filter(([, value]) => value !== null));
  }

  /** Where `path` is written, or the nearest thing around it that is. */
  locate(item: Node, path: Path): number {
    let node: Node | undefined = item;
    let offset = offsetOf(item);
    for (const step of path) {
      const entry: MapEntry | undefined = isMap(node) ? this.entriesOf(node).get(String(step)) : undefined;
      node = isSeq(node) ? this.resolve(node.items[Number(step)]) : entry?.value;
      const written = entry?.key ?? node;
      if (written) offset = offsetOf(written);
    }
    return offset;
  }
}
