import type { Manifest } from '../../../kinds/index.js'
import { Module } from '../module-kind.js'
import { stackLabel } from './stack.js'

const apiVersion = 'admissionregistration.k8s.io/v1'
const metadata = { name: 'platform-stacks' }

const isStack = (object: string): string => `${object}.metadata.?labels['${stackLabel}'].orValue('') == 'true'`
const unchanged = ['data', 'binaryData'].map((field) => `object.?${field} == oldObject.?${field}`).join(' && ')
const mayDeclare = `authorizer.group('${Module.group}').resource('${Module.plural}').namespace(request.namespace).check('create').allowed()`

/** Many may write a ConfigMap. Without this, each of them could act as any service account in its namespace. */
export const stackPolicy: readonly Manifest[] = [
  {
    apiVersion,
    kind: 'ValidatingAdmissionPolicy',
    metadata,
    spec: {
      failurePolicy: 'Fail',
      matchConstraints: {
        objectSelector: { matchLabels: { [stackLabel]: 'true' } },
        resourceRules: [
          { apiGroups: [''], apiVersions: ['v1'], resources: ['configmaps'], operations: ['CREATE', 'UPDATE'] },
        ],
      },
      validations: [
        {
          expression: `(oldObject != null && ${isStack('oldObject')} && ${unchanged}) || ${mayDeclare}`,
          message: 'A stack declares a Module, so writing one takes the right to create Modules in its namespace',
          reason: 'Forbidden',
        },
      ],
    },
  },
  {
    apiVersion,
    kind: 'ValidatingAdmissionPolicyBinding',
    metadata,
    spec: { policyName: metadata.name, validationActions: ['Deny'] },
  },
]
