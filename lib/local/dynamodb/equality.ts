/**
 * DynamoDB's `=` and `<>` compare maps and lists deeply, and dynalite's do not. So such a comparison is expanded into
 * one for each member.
 */
import type { Value } from './values.js';

/** A node of a condition, as dynalite parses it. An operand is a path, a value or another node. */
export interface Expression {
  type: string;
  name?: string;
  args: unknown[];
}

type Path = (string | number)[];

export function withDeepEquality(expression: Expression): Expression {
  const { type, args } = expression;
  if (['and', 'or', 'not'].includes(type)) return { type, args: (args as Expression[]).map(withDeepEquality) };
  if (type !== '=' && type !== '<>') return expression;
  const path = args.find(Array.isArray) as Path | undefined;
  const document = (args as Value[]).find((operand) => operand.M ?? operand.L);
  if (!path || !document) return expression;
  return type === '=' ? equals(path, document) : { type: 'not', args: [equals(path, document)] };
}

function equals(path: Path, value: Value): Expression {
  const members = value.M ? Object.entries(value.M) : value.L && [...value.L.entries()];
  if (!members) return { type: '=', args: [path, value] };
  return allOf([
    { type: 'function', name: 'attribute_type', args: [path, { S: value.M ? 'M' : 'L' }] },
    { type: '=', args: [{ type: 'function', name: 'size', args: [path] }, { N: String(members.length) }] },
    ...members.map(([step, member]) => equals([...path, step], member)),
  ]);
}

/** Balanced, so that a long list cannot overflow the stack. */
function allOf(parts: Expression[]): Expression {
  const [only] = parts;
  if (only && parts.length === 1) return only;
  const half = parts.length >> 1;
  return { type: 'and', args: [allOf(parts.slice(0, half)), allOf(parts.slice(half))] };
}
