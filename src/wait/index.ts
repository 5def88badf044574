export { parseYaml, parseYamlDocuments } from './files/documents.js'
export { originOf, type ParseOptions, parseManifests } from './files/manifests.js'
export { type ReadOptions, readManifests } from './files/read.js'
export { InputError } from './input-error.js'
