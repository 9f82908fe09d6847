/** Compares a released type with today's. The result is `never`, or a union of sentences that say what broke. */

/** `in`: a program supplies it. `out`: a program reads it. Either way, a union may gain members of the same sort. */
type Way = 'in' | 'out';

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
type Widened<T> = T extends string ? string : T extends number ? number : T extends boolean ? boolean : T;
type Sort<T> = T extends readonly unknown[] ? 'list' : T extends object ? { object: true } : Widened<T>;
type Unless<Extra, Message> = [Extra] extends [never] ? never : Message;
type RequiredKeys<T> = { [K in keyof T]-?: object extends Pick<T, K> ? never : K }[keyof T];
type Opposite<W extends Way> = W extends 'in' ? 'out' : 'in';

export type Breaks<Old, New, W extends Way, Path extends string> =
  Same<Old, New> extends true
    ? never
    : 0 extends 1 & (Old | New)
      ? `${Path} is any`
      : | Unless<Exclude<Exclude<Old, object>, New>, `${Path} has lost a value`>
        | (W extends 'out' ? Unless<Exclude<Sort<New>, Sort<Old>>, `${Path} can be of another type`> : never)
        | EachForm<Extract<Old, object>, Extract<New, object>, W, Path>;

/** Each object in the old union needs one in the new that breaks nothing. */
type EachForm<Old, New, W extends Way, Path extends string> = Old extends unknown
  ? [New] extends [never]
    ? `${Path} has lost a form`
    : Best<New extends unknown ? { breaks: Form<Old, New, W, Path> } : never>
  : never;

type Best<Tries> = [Extract<Tries, { breaks: never }>] extends [never] ? Tries[keyof Tries] : never;

type Form<Old, New, W extends Way, Path extends string> =
  Same<Old, New> extends true
    ? never
    : [Old, New] extends [(...a: infer A) => infer R, (...b: infer B) => infer S]
      ? Arguments<A, B, Opposite<W>, Path> | Breaks<R, S, W, `${Path}()`>
      : [Old, New] extends [Promise<infer A>, Promise<infer B>]
        ? Breaks<A, B, W, Path>
        : [Old, New] extends [readonly (infer A)[], readonly (infer B)[]]
          ? Breaks<A, B, W, `${Path}[]`>
          : Members<Old, New, W, Path>;

type Members<Old, New, W extends Way, Path extends string> =
  | Member<Old, New, W, Path, keyof Old & string>
  | (W extends 'in' ? `${Path}.${Exclude<RequiredKeys<New>, RequiredKeys<Old>> & string} is required` : never);

type Member<Old, New, W extends Way, Path extends string, K extends keyof Old & string> = K extends keyof New
  ? Breaks<Old[K], New[K], W, `${Path}.${K}`>
  : `${Path}.${K} is gone`;

export type Arguments<Old extends unknown[], New extends unknown[], W extends Way, Path extends string> =
  | Unless<Exclude<Old['length'], New['length']>, `${Path} takes another number of arguments`>
  | Member<Old, New, W, `${Path}(arguments)`, Extract<keyof Old, `${number}`>>;

/** Fails to compile, and shows the sentences, if there are any. */
export type None<Broken extends never> = Broken;
