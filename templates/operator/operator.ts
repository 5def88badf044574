import { controller, operator, ready, resource } from 'trimtab'
import { ConfigMap } from 'trimtab/kinds'
import { z } from 'zod'

export const Greeting = resource('my-operator.example.com/v1', 'Greeting', {
  spec: z.object({ to: z.string().min(1), salutation: z.string().default('Hello') }),
  status: z.object({ text: z.string() }),
  conditions: ['Published'],
  columns: [{ name: 'Text', jsonPath: '.status.text' }],
})

const publish = controller(Greeting, {
  condition: 'Published',
  owns: [ConfigMap],
  async reconcile({ metadata, spec }, { apply }) {
    const text = `${spec.salutation}, ${spec.to}!`
    await apply(ConfigMap, metadata.name, { data: { text } })
    return ready({ status: { text } })
  },
})

export default operator('my-operator', [publish])
