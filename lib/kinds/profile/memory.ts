/** What an InstanceProfile's record remembers. This is a stored format: add optional fields, and rename none. */
import type { Finalization } from '../../model/record.js';

export interface ProfileMemory {
  /** Tag keys that Muster has set, or is about to. */
  tagKeys: string[];
  /** A CreateInstanceProfile was sent then, and IAM has neither refused it nor shown the profile. */
  sentAt?: number;
  /** It has been Ready. */
  ready?: true;
  ending?: Finalization;
}
