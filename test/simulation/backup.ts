/** Backs up the state table, and restores it as the manual says to: row by row, over what is there. */
import { PutItemCommand } from '@aws-sdk/client-dynamodb';
import type { Attributes } from '../../lib/model/attributes.js';
import { type Life, memoryIn, type Witness } from './witness.js';

export class Backup {
  readonly #rows: Attributes[];
  /** What the copied records knew of each instance. */
  readonly #known: Map<Life, Pick<Life, 'claimedAt' | 'storedAt'>>;

  constructor(private readonly witness: Witness) {
    witness.note('user: back up the state table');
    this.#rows = structuredClone([...witness.world.deployment.state.rows.items.values()]) as Attributes[];
    this.#known = new Map(witness.lives.map((life) => [life, { claimedAt: life.claimedAt, storedAt: life.storedAt }]));
  }

  async restore(): Promise<void> {
    const { witness } = this;
    const { dynamodb, deployment } = witness.world;
    witness.note('user: copy the backup over the state table');
    witness.restoredAt = Date.now();
    for (const Item of this.#rows) {
      witness.restoring = true;
      await dynamodb.send(new PutItemCommand({ TableName: deployment.state.spec.name, Item }));
      witness.restoring = false;
      if (Item.kind?.S === 'Machine') this.#rewind(Item.name!.S!);
    }
  }

  #rewind(machine: string): void {
    const { witness } = this;
    const { claim } = memoryIn(witness.world.status(machine));
    for (const life of witness.lives.filter((one) => one.machine === machine)) {
      const isClaimed = claim?.token === life.instance.clientToken;
      const known = this.#known.get(life) ?? (isClaimed ? witness.claimOf(claim.token) : undefined);
      Object.assign(life, { rewound: true }, known ?? { orphaned: true, claimedAt: undefined });
    }
  }
}
