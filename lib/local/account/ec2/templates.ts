import type * as sdk from '@aws-sdk/client-ec2';
import type { Check } from '../access.js';
import { AwsError, invalidCombination, required } from '../errors.js';
import type { Actions } from '../service.js';
import type { State } from '../state.js';
import { tagListIfAny } from '../tags.js';
import { checksOn, creationChecks } from './checks.js';
import type { LaunchTemplate } from './resources.js';
import { ec2Page } from './table.js';
import { specifiedTags } from './tag-rules.js';

type Reference = Pick<sdk.LaunchTemplateSpecification, 'LaunchTemplateId' | 'LaunchTemplateName'>;

export function findTemplate(
  state: State,
  { LaunchTemplateId: id, LaunchTemplateName: name }: Reference,
): LaunchTemplate | undefined {
  return name === undefined ? state.templates.get(id) : state.templates.where('launch-template-name', name)[0];
}

function requireTemplate(state: State, reference: Reference): LaunchTemplate {
  const { LaunchTemplateId: id, LaunchTemplateName: name } = reference;
  if (id && name) throw invalidCombination('Either provide launch template ID or launch template name, not both.');
  if (name === undefined) return state.templates.require(required(id, 'launchTemplateId or launchTemplateName'));
  const template = findTemplate(state, reference);
  if (template) return template;
  throw new AwsError(
    'InvalidLaunchTemplateName.NotFoundException',
    `The specified launch template, with template name ${name}, does not exist.`,
  );
}

function versionNumber(template: LaunchTemplate, version = '$Default'): number {
  if (version === '$Latest') return template.versions.length;
  const number = version === '$Default' ? template.defaultVersion : Number(version);
  if (template.versions[number - 1]) return number;
  throw new AwsError(
    'InvalidLaunchTemplateId.VersionNotFound',
    `Could not find launch template version ${version} for template ${template.id}.`,
  );
}

/** The template's entries, with the request's laid over those that have the same key. */
function overlay<T>(base: T[] = [], own: T[] = [], keyOf: (item: T) => unknown, merge: (base: T, own: T) => T): T[] {
  const kept = base.filter((item) => !own.some((other) => keyOf(other) === keyOf(item)));
  const merged = own.map((item) => {
    const under = base.find((other) => keyOf(other) === keyOf(item));
    return under ? merge(under, item) : item;
  });
  return [...kept, ...merged];
}

/** A request with its template filled in. Its own parameters win. */
export function withTemplate(state: State, request: sdk.RunInstancesRequest): sdk.RunInstancesRequest {
  if (!request.LaunchTemplate) return request;
  const template = requireTemplate(state, request.LaunchTemplate);
  const number = versionNumber(template, request.LaunchTemplate.Version);
  const data = template.versions[number - 1]?.data as Partial<sdk.RunInstancesRequest>;
  return {
    ...data,
    ...request,
    LaunchTemplate: { LaunchTemplateId: template.id, Version: String(number) },
    // AWS does not say how these merge, so this is the stricter reading: a name beside the template's ARN is refused.
    IamInstanceProfile: (data.IamInstanceProfile ?? request.IamInstanceProfile) && {
      ...data.IamInstanceProfile,
      ...request.IamInstanceProfile,
    },
    MetadataOptions: { ...data.MetadataOptions, ...request.MetadataOptions },
    NetworkInterfaces: overlay(
      data.NetworkInterfaces,
      request.NetworkInterfaces,
      (it) => it.DeviceIndex ?? 0,
      (base, own) => ({ ...base, ...own }),
    ),
    BlockDeviceMappings: overlay(
      data.BlockDeviceMappings,
      request.BlockDeviceMappings,
      (it) => it.DeviceName,
      (base, own) => ({ ...own, Ebs: own.Ebs && { ...base.Ebs, ...own.Ebs } }),
    ),
    TagSpecifications: overlay(
      data.TagSpecifications,
      request.TagSpecifications,
      (it) => it.ResourceType,
      (base, own) => ({
        ...own,
        Tags: overlay(
          base.Tags,
          own.Tags,
          (tag) => tag.Key,
          (_base, tag) => tag,
        ),
      }),
    ),
  };
}

const templateView = (template: LaunchTemplate): sdk.LaunchTemplate => ({
  LaunchTemplateId: template.id,
  LaunchTemplateName: template.name,
  CreateTime: new Date(template.createdAt),
  DefaultVersionNumber: template.defaultVersion,
  LatestVersionNumber: template.versions.length,
  Tags: tagListIfAny(template.tags),
});

function versionView(template: LaunchTemplate, number: number): sdk.LaunchTemplateVersion {
  const version = template.versions[number - 1];
  return {
    LaunchTemplateId: template.id,
    LaunchTemplateName: template.name,
    VersionNumber: number,
    VersionDescription: version?.description,
    CreateTime: version && new Date(version.createdAt),
    DefaultVersion: number === template.defaultVersion,
    LaunchTemplateData: version?.data as sdk.ResponseLaunchTemplateData,
  };
}

const onTemplate = (input: Reference, state: State, action: string): Check[] =>
  checksOn(state, action, state.templates, findTemplate(state, input)?.id ?? input.LaunchTemplateId ?? '*');

export const templateActions: Actions<sdk.EC2> = {
  CreateLaunchTemplate: {
    checks: (input, state, action) => creationChecks(state, action, 'launch-template', input.TagSpecifications),
    run(
      { LaunchTemplateName: name, LaunchTemplateData: data, VersionDescription: description, TagSpecifications },
      state,
    ) {
      if (findTemplate(state, { LaunchTemplateName: name })) {
        throw new AwsError('InvalidLaunchTemplateName.AlreadyExistsException', 'Launch template name already in use.');
      }
      const tags = specifiedTags(TagSpecifications, 'launch-template');
      const createdAt = Date.now();
      const versions = [{ data, description, createdAt }];
      const template = state.templates.add(
        { id: state.templates.newId(), tags, name, createdAt, defaultVersion: 1, versions },
        createdAt,
      );
      return { LaunchTemplate: templateView(template) };
    },
  },
  CreateLaunchTemplateVersion: {
    checks: onTemplate,
    run(input, state) {
      const template = requireTemplate(state, input);
      const source = input.SourceVersion
        ? template.versions[versionNumber(template, input.SourceVersion) - 1]
        : undefined;
      const version = {
        data: { ...source?.data, ...input.LaunchTemplateData },
        description: input.VersionDescription,
        createdAt: Date.now(),
      };
      state.templates.update(template, { versions: [...template.versions, version] });
      return { LaunchTemplateVersion: versionView(template, template.versions.length) };
    },
  },
  ModifyLaunchTemplate: {
    checks: onTemplate,
    run(input, state) {
      const template = requireTemplate(state, input);
      state.templates.update(template, { defaultVersion: versionNumber(template, input.DefaultVersion) });
      return { LaunchTemplate: templateView(template) };
    },
  },
  DeleteLaunchTemplate: {
    checks: onTemplate,
    run(input, state) {
      const template = requireTemplate(state, input);
      state.templates.remove(template);
      return { LaunchTemplate: templateView(template) };
    },
  },
  DescribeLaunchTemplates: {
    run(input, state) {
      const named = (input.LaunchTemplateNames ?? []).map(
        (name) => requireTemplate(state, { LaunchTemplateName: name }).id,
      );
      const { items, next } = state.templates.describe([...(input.LaunchTemplateIds ?? []), ...named], input);
      return { LaunchTemplates: items.map(templateView), NextToken: next };
    },
  },
  DescribeLaunchTemplateVersions: {
    run(input, state) {
      const template = requireTemplate(state, input);
      const asked = input.Versions?.map((version) => versionNumber(template, version));
      if (asked) return { LaunchTemplateVersions: asked.map((number) => versionView(template, number)) };
      const numbers = template.versions.map((_, index): [number, number] => [index, index + 1]);
      const { items, next } = ec2Page(state, input, (start) => numbers.slice(start));
      return { LaunchTemplateVersions: items.map((number) => versionView(template, number)), NextToken: next };
    },
  },
};
