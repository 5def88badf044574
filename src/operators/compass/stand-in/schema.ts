import { buildSchema, type GraphQLSchema } from 'graphql'

/** The part of the Director's API that concerns runtimes. */
export const schema: GraphQLSchema = buildSchema(`
  scalar Any
  scalar Labels
  scalar PageCursor
  scalar Timestamp

  type Query {
    runtime(id: ID!): Runtime
    runtimes(filter: [LabelFilter!], first: Int = 200, after: PageCursor): RuntimePage!
  }
  type Mutation {
    registerRuntime(in: RuntimeRegisterInput!): Runtime!
    unregisterRuntime(id: ID!): Runtime!
    setRuntimeLabel(runtimeID: ID!, key: String!, value: Any!): Label!
    requestOneTimeTokenForRuntime(id: ID!, systemAuthID: ID): OneTimeTokenForRuntime!
  }

  input RuntimeRegisterInput { name: String!, description: String, labels: Labels }
  input LabelFilter { key: String!, query: String }

  enum RuntimeStatusCondition { INITIAL, PROVISIONING, CONNECTED, FAILED }
  type RuntimeStatus { condition: RuntimeStatusCondition!, timestamp: Timestamp! }
  type RuntimeMetadata { creationTimestamp: Timestamp! }
  type Runtime {
    id: ID!
    name: String!
    description: String
    labels: Labels
    metadata: RuntimeMetadata!
    status: RuntimeStatus!
  }
  type PageInfo { startCursor: PageCursor!, endCursor: PageCursor!, hasNextPage: Boolean! }
  type RuntimePage { data: [Runtime!]!, pageInfo: PageInfo!, totalCount: Int! }
  type Label { key: String!, value: Any! }
  type OneTimeTokenForRuntime { token: String!, connectorURL: String!, used: Boolean!, expiresAt: Timestamp! }
`)
