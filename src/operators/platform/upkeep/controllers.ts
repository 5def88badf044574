import type { Controller } from '../../../index.js'
import { mirrorController } from './mirror/controller.js'
import { namespaceRuleController } from './namespace-rule/controller.js'
import { remedyController } from './remedy/controller.js'
import { searchPolicyController } from './search-policy/controller.js'

export const upkeepControllers: readonly Controller[] = [
  mirrorController,
  remedyController,
  namespaceRuleController,
  searchPolicyController,
]
