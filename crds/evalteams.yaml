# Generated from src/api by `UPDATE_CRDS=1 cargo test --lib crds`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: evalteams.evalyard.dev
spec:
  group: evalyard.dev
  names:
    categories:
    - evals
    kind: EvalTeam
    plural: evalteams
    singular: evalteam
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.topology
      name: Topology
      type: string
    - jsonPath: .spec.model.name
      name: Model
      type: string
    - jsonPath: .status.valid
      name: Valid
      type: boolean
    - jsonPath: .status.latestBatch
      name: Latest
      type: string
    - jsonPath: .status.passAt1
      name: Pass@1
      type: number
    - jsonPath: .status.streak
      name: Streak
      type: string
    - jsonPath: .status.promptBundleHash
      name: Prompts
      priority: 1
      type: string
    - jsonPath: .status.teamHash
      name: Hash
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A team of LLM agents, which an EvalBatch measures.
        properties:
          spec:
            description: A team of agents, which an EvalBatch measures.
            properties:
              agents:
                description: The agents. One is enough, and an `External` team has none.
                items:
                  description: One member of a team.
                  properties:
                    description:
                      description: What the agent is for. A selector reads it, and so do agents that can hand over to this one.
                      nullable: true
                      type: string
                    evaluator:
                      description: Makes this agent score the replies of others instead of taking turns.
                      nullable: true
                      properties:
                        maxRevisions:
                          description: How often a `gate` may send the reply of one turn back. Defaults to 2.
                          format: uint32
                          maximum: 100.0
                          minimum: 1.0
                          nullable: true
                          type: integer
                        mode:
                          description: '`observe` only records the score. `gate` sends a reply with a low score back for revision.'
                          enum:
                          - observe
                          - gate
                          type: string
                        of:
                          description: The agents whose replies it scores. Defaults to those that may answer.
                          items:
                            maxLength: 64
                            minLength: 1
                            type: string
                          maxItems: 64
                          type: array
                        threshold:
                          default: 0.5
                          description: The lowest score that passes.
                          format: double
                          maximum: 1.0
                          minimum: 0.0
                          type: number
                      required:
                      - mode
                      type: object
                    handoffs:
                      description: In a `Swarm`, whom the agent may pass the turn to.
                      items:
                        description: A tool without arguments that ends the agent's turn and names the next speaker.
                        properties:
                          description:
                            description: What the model is told about the tool. By default it holds the target's description.
                            nullable: true
                            type: string
                          message:
                            description: What the team is told when the tool is called.
                            nullable: true
                            type: string
                          name:
                            description: The tool's name. Defaults to `transfer_to_` and the target in lower case.
                            maxLength: 64
                            minLength: 1
                            nullable: true
                            type: string
                          to:
                            description: An agent, or a name in `termination.handoffTo`.
                            maxLength: 64
                            minLength: 1
                            type: string
                        required:
                        - to
                        type: object
                      maxItems: 64
                      type: array
                    maxToolRounds:
                      description: Overrides `termination.maxToolRounds` for this agent.
                      format: uint32
                      maximum: 1000.0
                      minimum: 1.0
                      nullable: true
                      type: integer
                    model:
                      description: Overrides fields of the team's model for this agent.
                      nullable: true
                      properties:
                        apiKeySecretRef:
                          description: Where the API key is.
                          nullable: true
                          properties:
                            key:
                              description: The entry's name.
                              maxLength: 253
                              minLength: 1
                              type: string
                            name:
                              description: The Secret's name.
                              maxLength: 253
                              minLength: 1
                              type: string
                          required:
                          - key
                          - name
                          type: object
                        baseUrl:
                          description: The address. Setting it drops the inherited key, price, limits and `extraBody`.
                          maxLength: 2048
                          nullable: true
                          type: string
                          x-kubernetes-validations:
                          - message: must be an http:// or https:// address with no user or password, such as http://vllm.models:8000/v1; a key goes in apiKeySecretRef
                            rule: self.matches('^https?://[^/?#@ ]+([/?][^# ]*)?$')
                        cache:
                          description: Answer repeated requests from the database.
                          nullable: true
                          type: boolean
                        extraBody:
                          description: More fields for each request. Replaces the inherited `extraBody` whole.
                          nullable: true
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        limits:
                          description: The most that the namespace may send to `baseUrl`. Replaces the inherited `limits` whole.
                          nullable: true
                          properties:
                            concurrency:
                              description: Requests in flight at once.
                              format: uint32
                              maximum: 2147483647.0
                              minimum: 1.0
                              nullable: true
                              type: integer
                            requestsPerMinute:
                              description: Requests in any minute, retries included.
                              format: uint32
                              maximum: 2147483647.0
                              minimum: 1.0
                              nullable: true
                              type: integer
                            tokensPerMinute:
                              description: Input and output tokens in a minute.
                              format: uint32
                              maximum: 2147483647.0
                              minimum: 1.0
                              nullable: true
                              type: integer
                          type: object
                        maxTokens:
                          description: The most tokens in one reply.
                          format: uint32
                          maximum: 2147483647.0
                          minimum: 1.0
                          nullable: true
                          type: integer
                        maxTokensField:
                          description: The request field that carries `maxTokens`.
                          enum:
                          - max_tokens
                          - max_completion_tokens
                          - null
                          nullable: true
                          type: string
                        name:
                          description: The model's name. Setting it drops the inherited price.
                          maxLength: 256
                          minLength: 1
                          nullable: true
                          type: string
                        price:
                          description: What tokens cost.
                          nullable: true
                          properties:
                            cacheReadPerMillion:
                              description: Dollars for a million input tokens that the provider read from its prompt cache. Defaults to the input price.
                              format: double
                              minimum: 0.0
                              nullable: true
                              type: number
                            cacheWritePerMillion:
                              description: Dollars for a million input tokens that the provider wrote to its prompt cache. Defaults to the input price.
                              format: double
                              minimum: 0.0
                              nullable: true
                              type: number
                            inputPerMillion:
                              description: Dollars for a million input tokens.
                              format: double
                              minimum: 0.0
                              type: number
                            outputPerMillion:
                              description: Dollars for a million output tokens, reasoning included.
                              format: double
                              minimum: 0.0
                              type: number
                          required:
                          - inputPerMillion
                          - outputPerMillion
                          type: object
                        protocol:
                          description: The wire protocol.
                          enum:
                          - OpenAI
                          - Anthropic
                          - null
                          nullable: true
                          type: string
                        requestTimeout:
                          description: How long one request may take.
                          maxLength: 32
                          nullable: true
                          type: string
                          x-kubernetes-validations:
                          - message: must be a length of time above zero, with its unit, such as 90s, 10m or 1h30m
                            rule: self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('1ms')
                        seed:
                          description: The sampling seed of attempt 1.
                          format: int64
                          nullable: true
                          type: integer
                        systemRole:
                          description: Whether the prompt is sent as a system message.
                          nullable: true
                          type: boolean
                        temperature:
                          description: The sampling temperature.
                          format: double
                          minimum: 0.0
                          nullable: true
                          type: number
                      type: object
                    name:
                      description: The name that other agents and the trace see.
                      maxLength: 64
                      minLength: 1
                      type: string
                      x-kubernetes-validations:
                      - message: user is the sender of the task; choose another name
                        rule: self != 'user'
                    prompt:
                      description: The system prompt. A template over the task's `id`, `question`, `family`, `labels` and `file_name`.
                      nullable: true
                      type: string
                    promptConfigMapRef:
                      description: Takes `prompt` from a ConfigMap in the team's namespace.
                      nullable: true
                      properties:
                        key:
                          description: The file's key, such as `tasks.jsonl`.
                          maxLength: 253
                          minLength: 1
                          type: string
                        name:
                          description: The ConfigMap's name.
                          maxLength: 253
                          minLength: 1
                          type: string
                      required:
                      - key
                      - name
                      type: object
                    rawToolOutput:
                      default: false
                      description: Makes the results of the last allowed round of tool calls the agent's message, with no further model call.
                      type: boolean
                    tools:
                      description: The tools that the agent may call, such as `calculator`.
                      items:
                        maxLength: 64
                        minLength: 1
                        type: string
                      maxItems: 64
                      type: array
                  required:
                  - name
                  type: object
                maxItems: 64
                minItems: 1
                type: array
                x-kubernetes-validations:
                - message: two agents have the same name; rename one
                  rule: self.all(a, self.exists_one(b, b.name == a.name))
              answer:
                default:
                  marker: 'FINAL ANSWER:'
                description: How the answer is found in what the agents say.
                properties:
                  from:
                    description: The agents that may answer. Defaults to all but evaluators and those in `termination.approveBy`.
                    items:
                      maxLength: 64
                      minLength: 1
                      type: string
                    maxItems: 64
                    type: array
                  marker:
                    default: 'FINAL ANSWER:'
                    description: |-
                      The answer is what follows the last marker. An agent whose prompt lacks it is told of it in one
                      added sentence.
                    maxLength: 256
                    minLength: 1
                    type: string
                type: object
              external:
                description: The agent of an `External` team.
                nullable: true
                properties:
                  apiKeySecretRef:
                    description: 'The service''s key, which is sent as `Authorization: Bearer KEY`.'
                    nullable: true
                    properties:
                      key:
                        description: The entry's name.
                        maxLength: 253
                        minLength: 1
                        type: string
                      name:
                        description: The Secret's name.
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - key
                    - name
                    type: object
                  command:
                    description: The program and its arguments. It is started once for each run, and no shell reads them.
                    items:
                      type: string
                    maxItems: 256
                    minItems: 1
                    type: array
                  env:
                    description: The program's environment variables.
                    items:
                      description: An environment variable, written as in a pod.
                      properties:
                        name:
                          description: The variable's name.
                          maxLength: 253
                          minLength: 1
                          pattern: ^[A-Za-z_][A-Za-z0-9_.-]*$
                          type: string
                        value:
                          description: The value. It is stored with the results, so keep keys in `valueFrom`.
                          nullable: true
                          type: string
                        valueFrom:
                          description: Takes the value from a Secret.
                          nullable: true
                          properties:
                            secretKeyRef:
                              description: With no cluster, the value is that of the environment variable named by `key`.
                              properties:
                                key:
                                  description: The entry's name.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                                name:
                                  description: The Secret's name.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                          required:
                          - secretKeyRef
                          type: object
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: set either value or valueFrom
                        rule: has(self.value) != has(self.valueFrom)
                    maxItems: 64
                    type: array
                  image:
                    description: |-
                      The image that the program runs in on a cluster; by default the sandbox's default image. With no cluster, it
                      runs on this machine, in the manifest's folder.
                    maxLength: 512
                    minLength: 1
                    nullable: true
                    type: string
                  url:
                    description: The address of a service, to which each task is posted.
                    maxLength: 2048
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: must be an http:// or https:// address with no user or password; a key goes in apiKeySecretRef
                      rule: self.matches('^https?://[^/?#@ ]+([/?][^# ]*)?$')
                type: object
                x-kubernetes-validations:
                - message: set either command or url
                  rule: has(self.command) != has(self.url)
              graph:
                description: The edges of a `Graph` team.
                nullable: true
                properties:
                  edges:
                    description: After an agent has spoken, each of its edges whose conditions hold is taken.
                    items:
                      description: One step of a graph.
                      properties:
                        from:
                          description: The agent that has spoken.
                          maxLength: 64
                          minLength: 1
                          type: string
                        group:
                          description: An agent is ready once all the edges of one group into it have been taken. Edges that name no group form one.
                          maxLength: 64
                          minLength: 1
                          nullable: true
                          type: string
                        join:
                          default: all
                          description: With `any`, this edge alone makes the agent ready, and no other edge waits for it.
                          enum:
                          - all
                          - any
                          type: string
                        to:
                          description: The agent that may speak next.
                          maxLength: 64
                          minLength: 1
                          type: string
                        unless:
                          description: Text that the message must not contain. Case matters.
                          minLength: 1
                          nullable: true
                          type: string
                        when:
                          description: Text that the message must contain. Case matters.
                          minLength: 1
                          nullable: true
                          type: string
                      required:
                      - from
                      - to
                      type: object
                    maxItems: 1024
                    type: array
                  start:
                    description: The agents that speak first. Defaults to those that no edge leads to, or else the first agent.
                    items:
                      maxLength: 64
                      minLength: 1
                      type: string
                    maxItems: 64
                    type: array
                type: object
              model:
                description: The model of every agent that names no other. An `External` team that calls no model needs none.
                nullable: true
                properties:
                  apiKeySecretRef:
                    description: Where the API key is. `evalyard run` reads the environment variable named by `key` instead.
                    nullable: true
                    properties:
                      key:
                        description: The entry's name.
                        maxLength: 253
                        minLength: 1
                        type: string
                      name:
                        description: The Secret's name.
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - key
                    - name
                    type: object
                  baseUrl:
                    description: |-
                      The address before `/chat/completions` or `/messages`, such as `http://vllm.models:8000/v1`. Defaults to
                      OpenAI's or Anthropic's.
                    maxLength: 2048
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: must be an http:// or https:// address with no user or password, such as http://vllm.models:8000/v1; a key goes in apiKeySecretRef
                      rule: self.matches('^https?://[^/?#@ ]+([/?][^# ]*)?$')
                  cache:
                    default: false
                    description: 'For debugging: answer a request that the namespace has made before, in the same attempt, from the database.'
                    type: boolean
                  extraBody:
                    description: More fields for each request, such as `top_p` or `reasoning_effort`.
                    nullable: true
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  limits:
                    description: The most that all pods and batches of the namespace together may send to `baseUrl`.
                    nullable: true
                    properties:
                      concurrency:
                        description: Requests in flight at once.
                        format: uint32
                        maximum: 2147483647.0
                        minimum: 1.0
                        nullable: true
                        type: integer
                      requestsPerMinute:
                        description: Requests in any minute, retries included.
                        format: uint32
                        maximum: 2147483647.0
                        minimum: 1.0
                        nullable: true
                        type: integer
                      tokensPerMinute:
                        description: Input and output tokens in a minute.
                        format: uint32
                        maximum: 2147483647.0
                        minimum: 1.0
                        nullable: true
                        type: integer
                    type: object
                  maxTokens:
                    description: The most tokens in one reply. `OpenAI` sends it only when set; for `Anthropic` it defaults to 8192.
                    format: uint32
                    maximum: 2147483647.0
                    minimum: 1.0
                    nullable: true
                    type: integer
                  maxTokensField:
                    description: |-
                      The request field that carries `maxTokens`. Defaults to `max_completion_tokens` at OpenAI and
                      `max_tokens` elsewhere.
                    enum:
                    - max_tokens
                    - max_completion_tokens
                    - null
                    nullable: true
                    type: string
                  name:
                    description: The model's name at that endpoint.
                    maxLength: 256
                    minLength: 1
                    type: string
                  price:
                    description: What tokens cost. Without it, no cost is reported.
                    nullable: true
                    properties:
                      cacheReadPerMillion:
                        description: Dollars for a million input tokens that the provider read from its prompt cache. Defaults to the input price.
                        format: double
                        minimum: 0.0
                        nullable: true
                        type: number
                      cacheWritePerMillion:
                        description: Dollars for a million input tokens that the provider wrote to its prompt cache. Defaults to the input price.
                        format: double
                        minimum: 0.0
                        nullable: true
                        type: number
                      inputPerMillion:
                        description: Dollars for a million input tokens.
                        format: double
                        minimum: 0.0
                        type: number
                      outputPerMillion:
                        description: Dollars for a million output tokens, reasoning included.
                        format: double
                        minimum: 0.0
                        type: number
                    required:
                    - inputPerMillion
                    - outputPerMillion
                    type: object
                  protocol:
                    default: OpenAI
                    description: The wire protocol. `OpenAI` is chat completions, which most model servers speak; `Anthropic` is Messages.
                    enum:
                    - OpenAI
                    - Anthropic
                    type: string
                  requestTimeout:
                    default: 10m
                    description: How long one request may take, to its last byte, before it is sent again.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a length of time above zero, with its unit, such as 90s, 10m or 1h30m
                      rule: self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('1ms')
                  seed:
                    description: The sampling seed of attempt 1. Each later attempt adds one. Sent only when set; `Anthropic` has none.
                    format: int64
                    nullable: true
                    type: integer
                  systemRole:
                    default: true
                    description: 'Set to false for a chat template with no system role: the prompt then starts the first user message.'
                    type: boolean
                  temperature:
                    description: The sampling temperature. Sent only when set.
                    format: double
                    minimum: 0.0
                    nullable: true
                    type: number
                required:
                - name
                type: object
              preamble:
                description: Comes before every agent's prompt. A template over the task's fields.
                nullable: true
                type: string
              preambleConfigMapRef:
                description: Takes `preamble` from a ConfigMap in the team's namespace.
                nullable: true
                properties:
                  key:
                    description: The file's key, such as `tasks.jsonl`.
                    maxLength: 253
                    minLength: 1
                    type: string
                  name:
                    description: The ConfigMap's name.
                    maxLength: 253
                    minLength: 1
                    type: string
                required:
                - key
                - name
                type: object
              sandbox:
                default:
                  image: docker.io/library/python:3.13-slim
                  maxOutput: 16Ki
                  memory: 1Gi
                  network: false
                  timeout: 1m
                description: Where the `python` and `bash` tools run.
                properties:
                  image:
                    default: docker.io/library/python:3.13-slim
                    description: The image that the code runs in on a cluster. With no cluster, this machine's `python3` and `bash` run it.
                    maxLength: 512
                    minLength: 1
                    type: string
                  maxOutput:
                    default: 16Ki
                    description: How much is kept of an execution's standard output, and of its standard error. The middle is left out.
                    maxLength: 16
                    type: string
                    x-kubernetes-validations:
                    - message: must be a whole number above zero with the unit Ki, Mi or Gi, such as 512Mi
                      rule: self.matches('^[1-9][0-9]{0,8}[KMG]i$')
                  memory:
                    default: 1Gi
                    description: The most memory that one execution may use, with all its processes.
                    maxLength: 16
                    type: string
                    x-kubernetes-validations:
                    - message: must be a whole number above zero with the unit Ki, Mi or Gi, such as 512Mi
                      rule: self.matches('^[1-9][0-9]{0,8}[KMG]i$')
                  network:
                    default: false
                    description: Lets the code connect to every address that the worker can reach.
                    type: boolean
                  timeout:
                    default: 1m
                    description: The most time that one execution may take.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a length of time above zero, with its unit, such as 90s, 10m or 1h30m
                      rule: self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('1ms')
                type: object
              selector:
                description: Settings of a `Selector` team.
                nullable: true
                properties:
                  allowRepeatedSpeaker:
                    default: false
                    description: Whether an agent may speak twice running.
                    type: boolean
                  maxCalls:
                    default: 3
                    description: The most model calls for one pick. After that, the next allowed agent in order speaks.
                    format: uint32
                    maximum: 20.0
                    minimum: 1.0
                    type: integer
                  model:
                    description: Overrides fields of the team's model for the selector.
                    nullable: true
                    properties:
                      apiKeySecretRef:
                        description: Where the API key is.
                        nullable: true
                        properties:
                          key:
                            description: The entry's name.
                            maxLength: 253
                            minLength: 1
                            type: string
                          name:
                            description: The Secret's name.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - key
                        - name
                        type: object
                      baseUrl:
                        description: The address. Setting it drops the inherited key, price, limits and `extraBody`.
                        maxLength: 2048
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: must be an http:// or https:// address with no user or password, such as http://vllm.models:8000/v1; a key goes in apiKeySecretRef
                          rule: self.matches('^https?://[^/?#@ ]+([/?][^# ]*)?$')
                      cache:
                        description: Answer repeated requests from the database.
                        nullable: true
                        type: boolean
                      extraBody:
                        description: More fields for each request. Replaces the inherited `extraBody` whole.
                        nullable: true
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      limits:
                        description: The most that the namespace may send to `baseUrl`. Replaces the inherited `limits` whole.
                        nullable: true
                        properties:
                          concurrency:
                            description: Requests in flight at once.
                            format: uint32
                            maximum: 2147483647.0
                            minimum: 1.0
                            nullable: true
                            type: integer
                          requestsPerMinute:
                            description: Requests in any minute, retries included.
                            format: uint32
                            maximum: 2147483647.0
                            minimum: 1.0
                            nullable: true
                            type: integer
                          tokensPerMinute:
                            description: Input and output tokens in a minute.
                            format: uint32
                            maximum: 2147483647.0
                            minimum: 1.0
                            nullable: true
                            type: integer
                        type: object
                      maxTokens:
                        description: The most tokens in one reply.
                        format: uint32
                        maximum: 2147483647.0
                        minimum: 1.0
                        nullable: true
                        type: integer
                      maxTokensField:
                        description: The request field that carries `maxTokens`.
                        enum:
                        - max_tokens
                        - max_completion_tokens
                        - null
                        nullable: true
                        type: string
                      name:
                        description: The model's name. Setting it drops the inherited price.
                        maxLength: 256
                        minLength: 1
                        nullable: true
                        type: string
                      price:
                        description: What tokens cost.
                        nullable: true
                        properties:
                          cacheReadPerMillion:
                            description: Dollars for a million input tokens that the provider read from its prompt cache. Defaults to the input price.
                            format: double
                            minimum: 0.0
                            nullable: true
                            type: number
                          cacheWritePerMillion:
                            description: Dollars for a million input tokens that the provider wrote to its prompt cache. Defaults to the input price.
                            format: double
                            minimum: 0.0
                            nullable: true
                            type: number
                          inputPerMillion:
                            description: Dollars for a million input tokens.
                            format: double
                            minimum: 0.0
                            type: number
                          outputPerMillion:
                            description: Dollars for a million output tokens, reasoning included.
                            format: double
                            minimum: 0.0
                            type: number
                        required:
                        - inputPerMillion
                        - outputPerMillion
                        type: object
                      protocol:
                        description: The wire protocol.
                        enum:
                        - OpenAI
                        - Anthropic
                        - null
                        nullable: true
                        type: string
                      requestTimeout:
                        description: How long one request may take.
                        maxLength: 32
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: must be a length of time above zero, with its unit, such as 90s, 10m or 1h30m
                          rule: self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('1ms')
                      seed:
                        description: The sampling seed of attempt 1.
                        format: int64
                        nullable: true
                        type: integer
                      systemRole:
                        description: Whether the prompt is sent as a system message.
                        nullable: true
                        type: boolean
                      temperature:
                        description: The sampling temperature.
                        format: double
                        minimum: 0.0
                        nullable: true
                        type: number
                    type: object
                  prompt:
                    description: Replaces the built-in prompt. A template over `roles`, `participants`, `history` and the task's fields.
                    nullable: true
                    type: string
                  promptConfigMapRef:
                    description: Takes `prompt` from a ConfigMap in the team's namespace.
                    nullable: true
                    properties:
                      key:
                        description: The file's key, such as `tasks.jsonl`.
                        maxLength: 253
                        minLength: 1
                        type: string
                      name:
                        description: The ConfigMap's name.
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - key
                    - name
                    type: object
                type: object
              taskTemplate:
                description: The first message, as a template over the task's fields. Defaults to `{{ question }}`.
                minLength: 1
                nullable: true
                type: string
              termination:
                default:
                  finishOnAnswer: true
                  maxMessages: 20
                  maxToolRounds: 20
                description: When a run ends.
                properties:
                  approveBy:
                    description: The agents whose `approveText` counts. Defaults to all.
                    items:
                      maxLength: 64
                      minLength: 1
                      type: string
                    maxItems: 64
                    type: array
                  approveText:
                    description: Ends the run when a reply starts or ends with it, as a sentence or line of its own.
                    maxLength: 256
                    minLength: 1
                    nullable: true
                    type: string
                  finishOnAnswer:
                    default: true
                    description: Whether a team without `approveText` stops once it has an answer. Turn it off for a debate of fixed length.
                    type: boolean
                  handoffTo:
                    description: In a `Swarm`, names outside the team, such as `user`. A handoff to one ends the run.
                    items:
                      maxLength: 64
                      minLength: 1
                      type: string
                    maxItems: 64
                    type: array
                  maxMessages:
                    default: 20
                    description: The most messages in a run. The task counts as one; tool calls and results do not.
                    format: uint32
                    maximum: 10000.0
                    minimum: 0.0
                    type: integer
                    x-kubernetes-validations:
                    - message: must be at least 2, because the task counts as a message
                      rule: self >= 2
                  maxToolRounds:
                    default: 20
                    description: The most rounds of tool calls in one turn. After that the agent is asked to reply without tools.
                    format: uint32
                    maximum: 1000.0
                    minimum: 1.0
                    type: integer
                  maxTotalTokens:
                    description: A run that has used this many input and output tokens calls no model again. There is no limit by default.
                    format: uint64
                    minimum: 1.0
                    nullable: true
                    type: integer
                  stopAfter:
                    description: Ends the run when one of these agents has spoken.
                    items:
                      maxLength: 64
                      minLength: 1
                      type: string
                    maxItems: 64
                    type: array
                  timeout:
                    description: |-
                      The most time that a run may take, not counting waits for rate limits, retries or a budget.
                      There is none by default.
                    maxLength: 32
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: must be a length of time above zero, with its unit, such as 90s, 10m or 1h30m
                      rule: self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('1ms')
                type: object
                x-kubernetes-validations:
                - message: 'approveBy needs approveText; set it, such as approveText: APPROVE'
                  rule: has(self.approveText) || !has(self.approveBy) || size(self.approveBy) == 0
              tools:
                description: Settings of built-in tools, and tools of your own.
                items:
                  description: Settings of a built-in tool, or a tool of your own.
                  properties:
                    description:
                      description: What the model is told about the tool. Part of the prompt bundle hash.
                      nullable: true
                      type: string
                    fetch:
                      description: The hosts that `fetch_url` may reach.
                      nullable: true
                      properties:
                        allow:
                          description: Hosts that may be fetched although they are not on the public internet.
                          items:
                            maxLength: 300
                            type: string
                          maxItems: 256
                          type: array
                        deny:
                          description: Hosts that are refused in any case, such as those that publish the answers.
                          items:
                            maxLength: 300
                            type: string
                          maxItems: 256
                          type: array
                      type: object
                    http:
                      description: Makes this a tool that sends an HTTP request.
                      nullable: true
                      properties:
                        endpoint:
                          description: The server.
                          properties:
                            apiKeyHeader:
                              description: 'The header whose whole value is the key. By default the key is sent as `Authorization: Bearer KEY`.'
                              maxLength: 256
                              minLength: 1
                              nullable: true
                              type: string
                            apiKeySecretRef:
                              description: Where the key is. `evalyard run` reads the environment variable named by `key` instead.
                              nullable: true
                              properties:
                                key:
                                  description: The entry's name.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                                name:
                                  description: The Secret's name.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                            headers:
                              additionalProperties:
                                type: string
                              description: More headers for each request. They are stored, so they must hold no secret.
                              type: object
                            requestTimeout:
                              description: |-
                                How long the server may take to accept a connection, answer a search or open an MCP session before it counts
                                as down. Defaults to 20s.
                              maxLength: 32
                              nullable: true
                              type: string
                              x-kubernetes-validations:
                              - message: must be a length of time above zero, with its unit, such as 90s, 10m or 1h30m
                                rule: self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('1ms')
                            url:
                              description: An http:// or https:// address.
                              maxLength: 2048
                              type: string
                              x-kubernetes-validations:
                              - message: must be an http:// or https:// address with no user or password; a key goes in apiKeySecretRef
                                rule: self.matches('^https?://[^/?#@ ]+([/?][^# ]*)?$')
                          required:
                          - url
                          type: object
                        errorStatuses:
                          description: Statuses, such as 403, that the model is shown as an error although they would block the batch.
                          items:
                            format: uint16
                            maximum: 599.0
                            minimum: 300.0
                            type: integer
                          maxItems: 64
                          type: array
                        method:
                          default: POST
                          description: '`GET` and `DELETE` send the arguments in the query, and the others as a JSON body.'
                          enum:
                          - GET
                          - POST
                          - PUT
                          - PATCH
                          - DELETE
                          type: string
                        path:
                          description: Follows the endpoint's address. A segment such as `{id}` is replaced by that argument.
                          maxLength: 2048
                          minLength: 1
                          nullable: true
                          type: string
                      required:
                      - endpoint
                      type: object
                    maxOutputBytes:
                      description: The most text that one call may return. The rest is cut, and the model is told so. Defaults to 20000.
                      format: uint32
                      maximum: 4000000.0
                      minimum: 500.0
                      nullable: true
                      type: integer
                    mcp:
                      description: Makes this stand for the tools of an MCP server.
                      nullable: true
                      properties:
                        endpoint:
                          description: A server that speaks streamable HTTP, such as `http://notes:8000/mcp`.
                          nullable: true
                          properties:
                            apiKeyHeader:
                              description: 'The header whose whole value is the key. By default the key is sent as `Authorization: Bearer KEY`.'
                              maxLength: 256
                              minLength: 1
                              nullable: true
                              type: string
                            apiKeySecretRef:
                              description: Where the key is. `evalyard run` reads the environment variable named by `key` instead.
                              nullable: true
                              properties:
                                key:
                                  description: The entry's name.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                                name:
                                  description: The Secret's name.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                            headers:
                              additionalProperties:
                                type: string
                              description: More headers for each request. They are stored, so they must hold no secret.
                              type: object
                            requestTimeout:
                              description: |-
                                How long the server may take to accept a connection, answer a search or open an MCP session before it counts
                                as down. Defaults to 20s.
                              maxLength: 32
                              nullable: true
                              type: string
                              x-kubernetes-validations:
                              - message: must be a length of time above zero, with its unit, such as 90s, 10m or 1h30m
                                rule: self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('1ms')
                            url:
                              description: An http:// or https:// address.
                              maxLength: 2048
                              type: string
                              x-kubernetes-validations:
                              - message: must be an http:// or https:// address with no user or password; a key goes in apiKeySecretRef
                                rule: self.matches('^https?://[^/?#@ ]+([/?][^# ]*)?$')
                          required:
                          - url
                          type: object
                        fingerprint:
                          description: |-
                            Blocks the batch unless the offered tools' names, descriptions and schemas have this hash, which each trace's
                            first message shows. It brings what the server says into the prompt bundle hash.
                          maxLength: 64
                          minLength: 1
                          nullable: true
                          type: string
                        prefix:
                          description: Comes before each tool's name, to tell two servers' tools apart.
                          maxLength: 32
                          minLength: 1
                          nullable: true
                          type: string
                        program:
                          description: A server that speaks on its standard input and output. It is started for each run.
                          nullable: true
                          properties:
                            command:
                              description: The program and its arguments. No shell reads them.
                              items:
                                type: string
                              maxItems: 256
                              minItems: 1
                              type: array
                            env:
                              description: Its environment variables.
                              items:
                                description: An environment variable, written as in a pod.
                                properties:
                                  name:
                                    description: The variable's name.
                                    maxLength: 253
                                    minLength: 1
                                    pattern: ^[A-Za-z_][A-Za-z0-9_.-]*$
                                    type: string
                                  value:
                                    description: The value. It is stored with the results, so keep keys in `valueFrom`.
                                    nullable: true
                                    type: string
                                  valueFrom:
                                    description: Takes the value from a Secret.
                                    nullable: true
                                    properties:
                                      secretKeyRef:
                                        description: With no cluster, the value is that of the environment variable named by `key`.
                                        properties:
                                          key:
                                            description: The entry's name.
                                            maxLength: 253
                                            minLength: 1
                                            type: string
                                          name:
                                            description: The Secret's name.
                                            maxLength: 253
                                            minLength: 1
                                            type: string
                                        required:
                                        - key
                                        - name
                                        type: object
                                    required:
                                    - secretKeyRef
                                    type: object
                                required:
                                - name
                                type: object
                                x-kubernetes-validations:
                                - message: set either value or valueFrom
                                  rule: has(self.value) != has(self.valueFrom)
                              maxItems: 64
                              type: array
                            image:
                              description: |-
                                The image that it runs in on a cluster; by default the sandbox's default image. With no cluster, it runs on this
                                machine, in the manifest's folder.
                              maxLength: 512
                              minLength: 1
                              nullable: true
                              type: string
                          required:
                          - command
                          type: object
                        tools:
                          description: Which of the server's tools are offered. Defaults to all.
                          items:
                            description: One tool of an MCP server.
                            properties:
                              description:
                                description: Replaces the server's description. Part of the prompt bundle hash.
                                nullable: true
                                type: string
                              name:
                                description: Its name at the server.
                                maxLength: 128
                                minLength: 1
                                type: string
                            required:
                            - name
                            type: object
                          maxItems: 128
                          type: array
                      type: object
                      x-kubernetes-validations:
                      - message: set either endpoint or program
                        rule: has(self.endpoint) != has(self.program)
                    name:
                      description: The name that agents list.
                      maxLength: 64
                      minLength: 1
                      type: string
                    parameters:
                      description: For a tool of your own, a JSON Schema of its arguments. Part of the prompt bundle hash.
                      nullable: true
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    program:
                      description: |-
                        Makes this a command tool: each call starts this program, which reads the arguments as JSON on its standard
                        input and prints the result.
                      nullable: true
                      properties:
                        command:
                          description: The program and its arguments. No shell reads them.
                          items:
                            type: string
                          maxItems: 256
                          minItems: 1
                          type: array
                        env:
                          description: Its environment variables.
                          items:
                            description: An environment variable, written as in a pod.
                            properties:
                              name:
                                description: The variable's name.
                                maxLength: 253
                                minLength: 1
                                pattern: ^[A-Za-z_][A-Za-z0-9_.-]*$
                                type: string
                              value:
                                description: The value. It is stored with the results, so keep keys in `valueFrom`.
                                nullable: true
                                type: string
                              valueFrom:
                                description: Takes the value from a Secret.
                                nullable: true
                                properties:
                                  secretKeyRef:
                                    description: With no cluster, the value is that of the environment variable named by `key`.
                                    properties:
                                      key:
                                        description: The entry's name.
                                        maxLength: 253
                                        minLength: 1
                                        type: string
                                      name:
                                        description: The Secret's name.
                                        maxLength: 253
                                        minLength: 1
                                        type: string
                                    required:
                                    - key
                                    - name
                                    type: object
                                required:
                                - secretKeyRef
                                type: object
                            required:
                            - name
                            type: object
                            x-kubernetes-validations:
                            - message: set either value or valueFrom
                              rule: has(self.value) != has(self.valueFrom)
                          maxItems: 64
                          type: array
                        image:
                          description: |-
                            The image that it runs in on a cluster; by default the sandbox's default image. With no cluster, it runs on this
                            machine, in the manifest's folder.
                          maxLength: 512
                          minLength: 1
                          nullable: true
                          type: string
                      required:
                      - command
                      type: object
                    search:
                      description: The server of `web_search`.
                      nullable: true
                      properties:
                        endpoint:
                          description: The server, such as `http://searxng:8080` or `https://api.tavily.com`.
                          properties:
                            apiKeyHeader:
                              description: 'The header whose whole value is the key. By default the key is sent as `Authorization: Bearer KEY`.'
                              maxLength: 256
                              minLength: 1
                              nullable: true
                              type: string
                            apiKeySecretRef:
                              description: Where the key is. `evalyard run` reads the environment variable named by `key` instead.
                              nullable: true
                              properties:
                                key:
                                  description: The entry's name.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                                name:
                                  description: The Secret's name.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                            headers:
                              additionalProperties:
                                type: string
                              description: More headers for each request. They are stored, so they must hold no secret.
                              type: object
                            requestTimeout:
                              description: |-
                                How long the server may take to accept a connection, answer a search or open an MCP session before it counts
                                as down. Defaults to 20s.
                              maxLength: 32
                              nullable: true
                              type: string
                              x-kubernetes-validations:
                              - message: must be a length of time above zero, with its unit, such as 90s, 10m or 1h30m
                                rule: self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('1ms')
                            url:
                              description: An http:// or https:// address.
                              maxLength: 2048
                              type: string
                              x-kubernetes-validations:
                              - message: must be an http:// or https:// address with no user or password; a key goes in apiKeySecretRef
                                rule: self.matches('^https?://[^/?#@ ]+([/?][^# ]*)?$')
                          required:
                          - url
                          type: object
                        maxResults:
                          default: 8
                          description: The most results of one search.
                          format: uint32
                          maximum: 20.0
                          minimum: 1.0
                          type: integer
                        provider:
                          description: Whose API the server speaks.
                          enum:
                          - SearXNG
                          - Tavily
                          type: string
                      required:
                      - endpoint
                      - provider
                      type: object
                    timeout:
                      description: The most time that one call may take. After that the model is told that the call failed. Defaults to 1m.
                      maxLength: 32
                      nullable: true
                      type: string
                      x-kubernetes-validations:
                      - message: must be a length of time above zero, with its unit, such as 90s, 10m or 1h30m
                        rule: self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('1ms')
                  required:
                  - name
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-validations:
                - message: a tool is listed twice; remove one entry
                  rule: self.all(a, self.exists_one(b, b.name == a.name))
              topology:
                default: RoundRobin
                description: |-
                  Who speaks next: the agents in the order listed (`RoundRobin`), the one that a model picks (`Selector`), the
                  one that was handed over to (`Swarm`), or those that edges lead to (`Graph`). An `External` team is a
                  program or service of your own.
                enum:
                - RoundRobin
                - Selector
                - Swarm
                - Graph
                - External
                type: string
            type: object
            x-kubernetes-validations:
            - message: 'spec.model is required; add it, such as {name: gpt-5-mini}'
              rule: has(self.model) || (has(self.topology) && self.topology == 'External')
            - message: 'spec.agents is required; add an agent, such as {name: solver}'
              rule: has(self.agents) || (has(self.topology) && self.topology == 'External')
            - message: termination.approveBy names an agent that the team lacks; use names from spec.agents
              rule: '!has(self.termination) || !has(self.termination.approveBy) || !has(self.agents) || self.termination.approveBy.all(n, self.agents.exists(a, a.name == n))'
            - message: termination.stopAfter names an agent that the team lacks; use names from spec.agents
              rule: '!has(self.termination) || !has(self.termination.stopAfter) || !has(self.agents) || self.termination.stopAfter.all(n, self.agents.exists(a, a.name == n))'
            - message: answer.from names an agent that the team lacks; use names from spec.agents
              rule: '!has(self.answer) || !has(self.answer.from) || !has(self.agents) || self.answer.from.all(n, self.agents.exists(a, a.name == n))'
          status:
            default:
              observedGeneration: -1
            description: What the operator last saw of a team.
            nullable: true
            properties:
              conditions:
                description: Conditions, as kstatus reads them.
                items:
                  description: Condition contains details for one aspect of the current state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: lastTransitionTime is the last time the condition transitioned from one status to another. This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: message is a human readable message indicating details about the transition. This may be an empty string.
                      type: string
                    observedGeneration:
                      description: observedGeneration represents the .metadata.generation that the condition was set based upon. For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date with respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: reason contains a programmatic identifier indicating the reason for the condition's last transition. Producers of specific condition types may define expected values and meanings for this field, and whether the values are considered a guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              latestBatch:
                description: The team's latest finished batch.
                nullable: true
                type: string
              observedGeneration:
                default: -1
                description: The generation of the spec that this status describes, or -1 before the first.
                format: int64
                type: integer
              passAt1:
                description: That batch's pass@1.
                format: double
                nullable: true
                type: number
              promptBundleHash:
                description: Stands for the prompts as sent, the tool descriptions and the topology.
                nullable: true
                type: string
              streak:
                description: That batch's streak, such as `WARNx2`.
                nullable: true
                type: string
              teamHash:
                description: Stands for everything in the spec that affects results. A batch's `teamHash` waits for it.
                nullable: true
                type: string
              valid:
                description: Whether the team can run. The `Ready` condition says why not.
                nullable: true
                type: boolean
            type: object
        required:
        - spec
        title: EvalTeam
        type: object
    served: true
    storage: true
    subresources:
      status: {}
