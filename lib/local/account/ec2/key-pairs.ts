/** Key pairs. Any name is one, unless the knob `missing` has it. */
import type { EC2 } from '@aws-sdk/client-ec2';
import { AwsError } from '../errors.js';
import type { Actions } from '../service.js';
import type { State } from '../state.js';

export function checkKeyPair(state: State, name: string): void {
  if (state.knobs.missing.includes(name))
    throw new AwsError('InvalidKeyPair.NotFound', `The key pair '${name}' does not exist`);
}

export const keyPairActions: Actions<EC2> = {
  DescribeKeyPairs: {
    run({ KeyNames = [] }, state) {
      for (const name of KeyNames) checkKeyPair(state, name);
      return { KeyPairs: KeyNames.map((KeyName) => ({ KeyName, KeyType: 'rsa' })) };
    },
  },
};
