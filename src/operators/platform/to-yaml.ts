/** YAML that kubectl and Helm read back as it is. They read version 1.1, in which a bare `on` or `no` is a boolean. */
export async function toYaml(value: unknown, { sorted = false } = {}): Promise<string> {
  const { stringify } = await import('yaml')
  return stringify(value, { version: '1.1', aliasDuplicateObjects: false, lineWidth: 0, sortMapEntries: sorted })
}
