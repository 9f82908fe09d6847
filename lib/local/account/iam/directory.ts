/** The account's roles and instance profiles. Names are unique ignoring case. */
import type { Check } from '../access.js';
import type { Environment } from '../environment.js';
import { AwsError } from '../errors.js';
import type { Tags } from '../tags.js';

export interface Entity {
  id: string;
  name: string;
  path: string;
  arn: string;
  tags: Tags;
  createdAt: number;
  /** Its place in listings. */
  position: number;
}

export interface Role extends Entity {
  trustPolicy: string;
}

export interface Profile extends Entity {
  role?: Role;
  roleAddedAt?: number;
}

export type EntityType = 'role' | 'instance-profile';

const EC2_TRUST = JSON.stringify({
  Version: '2012-10-17',
  Statement: [{ Effect: 'Allow', Principal: { Service: 'ec2.amazonaws.com' }, Action: 'sts:AssumeRole' }],
});

const MAX_NAME_LENGTH = { role: 64, 'instance-profile': 128 };

export const isValidName = (type: EntityType, name: string): boolean =>
  /^[\w+=,.@-]+$/.test(name) && name.length <= MAX_NAME_LENGTH[type];

export class Directory {
  /** By name in lower case. */
  readonly roles = new Map<string, Role>();
  readonly profiles = new Map<string, Profile>();
  private readonly deletedRoles = new Set<string>();
  private created = 0;

  constructor(private readonly environment: Environment) {
    this.addRole('muster-web');
  }

  entity(type: EntityType, name: string, path: string, tags: Tags): Entity {
    const id = `${type === 'role' ? 'AROA' : 'AIPA'}${this.environment.uniqueHex().toUpperCase()}`;
    const arn = this.environment.arn('iam', `${type}${path}${name}`);
    return { id, name, path, arn, tags, createdAt: Date.now(), position: this.created++ };
  }

  addRole(name: string, path = '/', tags: Tags = {}, trustPolicy: string = EC2_TRUST): Role {
    const role = { ...this.entity('role', name, path, tags), trustPolicy };
    this.roles.set(name.toLowerCase(), role);
    return role;
  }

  deleteRole(role: Role): void {
    this.roles.delete(role.name.toLowerCase());
    this.deletedRoles.add(role.name.toLowerCase());
  }

  findRole(name: string): Role | undefined {
    const key = name.toLowerCase();
    const canMakeUp = this.environment.knobs.makeUpRoles && !this.deletedRoles.has(key) && isValidName('role', name);
    return this.roles.get(key) ?? (canMakeUp ? this.addRole(name) : undefined);
  }

  findProfile(name: string): Profile | undefined {
    return this.profiles.get(name.toLowerCase());
  }

  role(name: string): Role {
    const role = this.findRole(name);
    if (!role) throw new AwsError('NoSuchEntity', `The role with name ${name} cannot be found.`, 404);
    return role;
  }

  profile(name: string): Profile {
    const profile = this.findProfile(name);
    if (!profile) throw new AwsError('NoSuchEntity', `Instance Profile ${name} cannot be found.`, 404);
    return profile;
  }

  profilesWith(role: Role): Profile[] {
    return [...this.profiles.values()].filter((profile) => profile.role === role);
  }

  passRoleCheck(roleName: string): Check {
    const role = this.findRole(roleName);
    return {
      action: 'iam:PassRole',
      resourceArn: role?.arn ?? this.environment.arn('iam', `role/${roleName}`),
      context: { 'iam:PassedToService': 'ec2.amazonaws.com' },
      ...(!role && { missing: true }),
    };
  }
}
