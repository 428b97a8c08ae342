# Generated from src/api by `UPDATE_CRDS=1 cargo test --lib crds`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: evalbatches.evalyard.dev
spec:
  group: evalyard.dev
  names:
    categories:
    - evals
    kind: EvalBatch
    plural: evalbatches
    shortNames:
    - eb
    singular: evalbatch
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.team
      name: Team
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.total
      name: Total
      type: integer
    - jsonPath: .status.completed
      name: Completed
      type: integer
    - jsonPath: .status.crashed
      name: Crashed
      type: integer
    - jsonPath: .status.passAt1Rounded
      name: Pass@1
      type: string
    - jsonPath: .status.verdict
      name: Verdict
      type: string
    - jsonPath: .status.streak
      name: Streak
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.tokens.total
      name: Tokens
      priority: 1
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Runs a team on a dataset, scores the answers, and says whether the team got better.
        properties:
          spec:
            description: Runs a team on a dataset, scores the answers, and says whether the team got better.
            properties:
              attempts:
                default: 1
                description: Planned runs of each task. It may be raised later.
                format: uint32
                maximum: 1000.0
                minimum: 1.0
                type: integer
              batchId:
                description: |-
                  The name under which results are stored; by default `metadata.name`. Applying the same id
                  again finishes what is unfinished and pays for nothing twice.
                maxLength: 253
                minLength: 1
                nullable: true
                type: string
              budget:
                description: The most that the batch may spend. Raising it resumes the batch.
                nullable: true
                properties:
                  tokens:
                    description: Input and output tokens together.
                    format: uint64
                    maximum: 1000000000000000.0
                    minimum: 0.0
                    nullable: true
                    type: integer
                  usd:
                    description: US dollars. Every model needs a `price`.
                    format: double
                    minimum: 0.0
                    nullable: true
                    type: number
                type: object
              dataset:
                description: The tasks.
                properties:
                  claimName:
                    description: The PersistentVolumeClaim that holds `path`. It is mounted read-only, while the dataset loads.
                    maxLength: 253
                    minLength: 1
                    nullable: true
                    type: string
                  configMap:
                    description: A file in a ConfigMap of the batch's namespace.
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
                  corpus:
                    description: A JSON Lines file of `{title, text}` beside the dataset's file, which every task may search.
                    maxLength: 4096
                    minLength: 1
                    nullable: true
                    type: string
                  fields:
                    description: Which columns hold what.
                    nullable: true
                    properties:
                      annotatorMeta:
                        description: Notes that are stored with the task, and that the team never sees.
                        maxLength: 65536
                        minLength: 1
                        nullable: true
                        type: string
                      answer:
                        description: The right answer. The columns that it reads do not become labels.
                        maxLength: 65536
                        minLength: 1
                        nullable: true
                        type: string
                      attachments:
                        description: A file beside the dataset's, or a list of them. By default `attachments` or `file_name`.
                        maxLength: 65536
                        minLength: 1
                        nullable: true
                        type: string
                      database:
                        description: An SQLite file beside the dataset's. Templates get its tables as `schema`.
                        maxLength: 65536
                        minLength: 1
                        nullable: true
                        type: string
                      documents:
                        description: A list of texts, or of `{title, text}`.
                        maxLength: 65536
                        minLength: 1
                        nullable: true
                        type: string
                      family:
                        description: The kind of task.
                        maxLength: 65536
                        minLength: 1
                        nullable: true
                        type: string
                      id:
                        description: By default `id` or `task_id`, or else a hash of what is asked.
                        maxLength: 65536
                        minLength: 1
                        nullable: true
                        type: string
                      labels:
                        description: The columns that become labels. By default all others do.
                        items:
                          type: string
                        maxItems: 256
                        nullable: true
                        type: array
                      question:
                        description: What the team is asked.
                        maxLength: 65536
                        minLength: 1
                        nullable: true
                        type: string
                      requiresWeb:
                        description: True or false.
                        maxLength: 65536
                        minLength: 1
                        nullable: true
                        type: string
                    type: object
                  format:
                    description: A kind of file, or a preset that brings its fields and scorer. By default the file's extension decides.
                    enum:
                    - JsonLines
                    - Json
                    - Yaml
                    - Csv
                    - Tsv
                    - Parquet
                    - Gaia
                    - HotpotQa
                    - Gsm8k
                    - HumanEval
                    - Spider
                    - null
                    nullable: true
                    type: string
                  name:
                    default: unnamed
                    description: What results and history call this dataset.
                    maxLength: 253
                    minLength: 1
                    type: string
                  path:
                    description: A file on the volume `claimName`, or, with no cluster, relative to the manifest.
                    maxLength: 4096
                    minLength: 1
                    nullable: true
                    type: string
                  sha256:
                    description: Refuse the file unless `sha256sum` gives this for it.
                    maxLength: 64
                    nullable: true
                    pattern: ^[0-9a-fA-F]{64}$
                    type: string
                  tasks:
                    description: Tasks written in the manifest.
                    items:
                      description: A question and its right answer.
                      properties:
                        answer:
                          description: The right answer, or a list of accepted ones. The team never sees it.
                          x-kubernetes-preserve-unknown-fields: true
                        documents:
                          description: Texts that the team may search.
                          items:
                            description: A text that a team may search.
                            properties:
                              text:
                                description: Its content.
                                type: string
                              title:
                                description: What search results call it.
                                type: string
                            required:
                            - text
                            - title
                            type: object
                          type: array
                        family:
                          description: The kind of task. Ungradable tasks are counted by family.
                          nullable: true
                          type: string
                        id:
                          description: Text or a whole number, unique in the dataset. By default it is derived from the question.
                          nullable: true
                          x-kubernetes-int-or-string: true
                        labels:
                          additionalProperties:
                            type: string
                          description: Text stored with the task, to group results by.
                          type: object
                        question:
                          description: What the team is asked.
                          minLength: 1
                          type: string
                        requiresWeb:
                          description: Whether the task needs the web.
                          nullable: true
                          type: boolean
                      required:
                      - question
                      type: object
                    maxItems: 10000
                    minItems: 1
                    nullable: true
                    type: array
                  tokenSecretRef:
                    description: A bearer token for `url`. It goes to no other host.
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
                  url:
                    description: A file on the web. On a cluster, a Job in the batch's namespace fetches it.
                    maxLength: 8192
                    nullable: true
                    pattern: ^https?://
                    type: string
                type: object
                x-kubernetes-validations:
                - message: set exactly one of tasks, configMap, url and path, or only the name given to `evalyard load`
                  rule: '(has(self.tasks) ? 1 : 0) + (has(self.configMap) ? 1 : 0) + (has(self.url) ? 1 : 0) + (has(self.path) ? 1 : 0) == 1 || !has(self.tasks) && !has(self.configMap) && !has(self.url) && !has(self.path) && has(self.name) && self.name != ''unnamed'''
                - message: format, fields, corpus and sha256 describe a file; set configMap, url or path, or remove them
                  rule: has(self.configMap) || has(self.url) || has(self.path) || !has(self.format) && !has(self.fields) && !has(self.corpus) && !has(self.sha256)
                - message: claimName needs path
                  rule: has(self.path) || !has(self.claimName)
                - message: tokenSecretRef needs url
                  rule: has(self.url) || !has(self.tokenSecretRef)
              execution:
                default:
                  haltAfterCrashes: 20
                  haltAfterToolFailures: 5
                  mode: PerTask
                  parallelism: 8
                  pod: {}
                  retries: 2
                description: How runs are spread over pods. None of it affects results.
                properties:
                  haltAfterCrashes:
                    default: 20
                    description: Block the batch once this many runs in a row have crashed. 0 never does.
                    format: uint32
                    maximum: 1000000.0
                    minimum: 0.0
                    type: integer
                  haltAfterToolFailures:
                    default: 5
                    description: |-
                      Block the batch once a tool has failed in this many tasks in a row in a way that suggests it is gone, such as a
                      500 or a timeout. 0 never does, and scores those runs.
                    format: uint32
                    maximum: 1000.0
                    minimum: 0.0
                    type: integer
                  mode:
                    default: PerTask
                    description: |-
                      `PerTask` makes one Job for each task. `Pooled` lets a few Jobs take any run, which is far
                      quicker for many short tasks.
                    enum:
                    - PerTask
                    - Pooled
                    type: string
                  parallelism:
                    default: 8
                    description: The most runs in flight at once, in either mode.
                    format: uint32
                    maximum: 100000.0
                    minimum: 1.0
                    type: integer
                  pod:
                    default: {}
                    description: Settings for the worker pods.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations for each Job and its pod.
                        nullable: true
                        type: object
                      env:
                        description: More environment for the worker, such as `HTTPS_PROXY`.
                        items:
                          description: EnvVar represents an environment variable present in a Container.
                          properties:
                            name:
                              description: Name of the environment variable. May consist of any printable ASCII characters except '='.
                              type: string
                            value:
                              description: 'Variable references $(VAR_NAME) are expanded using the previously defined environment variables in the container and any service environment variables. If a variable cannot be resolved, the reference in the input string will be unchanged. Double $$ are reduced to a single $, which allows for escaping the $(VAR_NAME) syntax: i.e. "$$(VAR_NAME)" will produce the string literal "$(VAR_NAME)". Escaped references will never be expanded, regardless of whether the variable exists or not. Defaults to "".'
                              type: string
                            valueFrom:
                              description: Source for the environment variable's value. Cannot be used if value is not empty.
                              properties:
                                configMapKeyRef:
                                  description: Selects a key of a ConfigMap.
                                  properties:
                                    key:
                                      description: The key to select.
                                      type: string
                                    name:
                                      description: 'Name of the referent. This field is effectively required, but due to backwards compatibility is allowed to be empty. Instances of this type with an empty value here are almost certainly wrong. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names'
                                      type: string
                                    optional:
                                      description: Specify whether the ConfigMap or its key must be defined
                                      type: boolean
                                  required:
                                  - key
                                  - name
                                  type: object
                                fieldRef:
                                  description: 'Selects a field of the pod: supports metadata.name, metadata.namespace, `metadata.labels[''<KEY>'']`, `metadata.annotations[''<KEY>'']`, spec.nodeName, spec.serviceAccountName, status.hostIP, status.podIP, status.podIPs.'
                                  properties:
                                    apiVersion:
                                      description: Version of the schema the FieldPath is written in terms of, defaults to "v1".
                                      type: string
                                    fieldPath:
                                      description: Path of the field to select in the specified API version.
                                      type: string
                                  required:
                                  - fieldPath
                                  type: object
                                fileKeyRef:
                                  description: FileKeyRef selects a key of the env file. Requires the EnvFiles feature gate to be enabled.
                                  properties:
                                    key:
                                      description: The key within the env file. An invalid key will prevent the pod from starting. The keys defined within a source may consist of any printable ASCII characters except '='. During Alpha stage of the EnvFiles feature gate, the key size is limited to 128 characters.
                                      type: string
                                    optional:
                                      description: |-
                                        Specify whether the file or its key must be defined. If the file or key does not exist, then the env var is not published. If optional is set to true and the specified key does not exist, the environment variable will not be set in the Pod's containers.

                                        If optional is set to false and the specified key does not exist, an error will be returned during Pod creation.
                                      type: boolean
                                    path:
                                      description: The path within the volume from which to select the file. Must be relative and may not contain the '..' path or start with '..'.
                                      type: string
                                    volumeName:
                                      description: The name of the volume mount containing the env file.
                                      type: string
                                  required:
                                  - key
                                  - path
                                  - volumeName
                                  type: object
                                resourceFieldRef:
                                  description: 'Selects a resource of the container: only resources limits and requests (limits.cpu, limits.memory, limits.ephemeral-storage, requests.cpu, requests.memory and requests.ephemeral-storage) are currently supported.'
                                  properties:
                                    containerName:
                                      description: 'Container name: required for volumes, optional for env vars'
                                      type: string
                                    divisor:
                                      description: Specifies the output format of the exposed resources, defaults to "1"
                                      nullable: true
                                      x-kubernetes-int-or-string: true
                                    resource:
                                      description: 'Required: resource to select'
                                      type: string
                                  required:
                                  - resource
                                  type: object
                                secretKeyRef:
                                  description: Selects a key of a secret in the pod's namespace
                                  properties:
                                    key:
                                      description: The key of the secret to select from.  Must be a valid secret key.
                                      type: string
                                    name:
                                      description: 'Name of the referent. This field is effectively required, but due to backwards compatibility is allowed to be empty. Instances of this type with an empty value here are almost certainly wrong. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names'
                                      type: string
                                    optional:
                                      description: Specify whether the Secret or its key must be defined
                                      type: boolean
                                  required:
                                  - key
                                  - name
                                  type: object
                              type: object
                          required:
                          - name
                          type: object
                        nullable: true
                        type: array
                      imagePullSecrets:
                        description: Secrets for pulling images, besides those that the chart names.
                        items:
                          description: LocalObjectReference contains enough information to let you locate the referenced object inside the same namespace.
                          properties:
                            name:
                              description: 'Name of the referent. This field is effectively required, but due to backwards compatibility is allowed to be empty. Instances of this type with an empty value here are almost certainly wrong. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names'
                              type: string
                          required:
                          - name
                          type: object
                        nullable: true
                        type: array
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels for each Job and its pod.
                        nullable: true
                        type: object
                      nodeSelector:
                        additionalProperties:
                          type: string
                        description: Run only on nodes with these labels.
                        nullable: true
                        type: object
                      priorityClassName:
                        description: The PriorityClass of the pods.
                        nullable: true
                        type: string
                      resources:
                        description: The worker's requests and limits; by default it requests 10m of CPU and 32Mi of memory.
                        nullable: true
                        properties:
                          claims:
                            description: |-
                              Claims lists the names of resources, defined in spec.resourceClaims, that are used by this container.

                              This field depends on the DynamicResourceAllocation feature gate.

                              This field is immutable. It can only be set for containers.
                            items:
                              description: ResourceClaim references one entry in PodSpec.ResourceClaims.
                              properties:
                                name:
                                  description: Name must match the name of one entry in pod.spec.resourceClaims of the Pod where this field is used. It makes that resource available inside a container.
                                  type: string
                                request:
                                  description: Request is the name chosen for a request in the referenced claim. If empty, everything from the claim is made available, otherwise only the result of this request.
                                  type: string
                              required:
                              - name
                              type: object
                            type: array
                          limits:
                            additionalProperties:
                              description: "Quantity is a fixed-point representation of a number. It provides convenient marshaling/unmarshaling in JSON and YAML, in addition to String() and AsInt64() accessors.\n\nThe serialization format is:\n\n``` <quantity>        ::= <signedNumber><suffix>\n\n\t(Note that <suffix> may be empty, from the \"\" case in <decimalSI>.)\n\n<digit>           ::= 0 | 1 | ... | 9 <digits>          ::= <digit> | <digit><digits> <number>          ::= <digits> | <digits>.<digits> | <digits>. | .<digits> <sign>            ::= \"+\" | \"-\" <signedNumber>    ::= <number> | <sign><number> <suffix>          ::= <binarySI> | <decimalExponent> | <decimalSI> <binarySI>        ::= Ki | Mi | Gi | Ti | Pi | Ei\n\n\t(International System of units; See: http://physics.nist.gov/cuu/Units/binary.html)\n\n<decimalSI>       ::= m | \"\" | k | M | G | T | P | E\n\n\t(Note that 1024 = 1Ki but 1000 = 1k; I didn't choose the capitalization.)\n\n<decimalExponent> ::= \"e\" <signedNumber> | \"E\" <signedNumber> ```\n\nNo matter which of the three exponent forms is used, no quantity may represent a number greater than 2^63-1 in magnitude, nor may it have more than 3 decimal places. Numbers larger or more precise will be capped or rounded up. (E.g.: 0.1m will rounded up to 1m.) This may be extended in the future if we require larger or smaller quantities.\n\nWhen a Quantity is parsed from a string, it will remember the type of suffix it had, and will use the same type again when it is serialized.\n\nBefore serializing, Quantity will be put in \"canonical form\". This means that Exponent/suffix will be adjusted up or down (with a corresponding increase or decrease in Mantissa) such that:\n\n- No precision is lost - No fractional digits will be emitted - The exponent (or suffix) is as large as possible.\n\nThe sign will be omitted unless the number is negative.\n\nExamples:\n\n- 1.5 will be serialized as \"1500m\" - 1.5Gi will be serialized as \"1536Mi\"\n\nNote that the quantity will NEVER be internally represented by a floating point number. That is the whole point of this exercise.\n\nNon-canonical values will still parse as long as they are well formed, but will be re-emitted in their canonical form. (So always use canonical form, or don't diff.)\n\nThis format is intended to make it difficult to use these numbers without writing some sort of special handling code in the hopes that that will cause implementors to also use a fixed point implementation."
                              x-kubernetes-int-or-string: true
                            description: 'Limits describes the maximum amount of compute resources allowed. More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/'
                            type: object
                          requests:
                            additionalProperties:
                              description: "Quantity is a fixed-point representation of a number. It provides convenient marshaling/unmarshaling in JSON and YAML, in addition to String() and AsInt64() accessors.\n\nThe serialization format is:\n\n``` <quantity>        ::= <signedNumber><suffix>\n\n\t(Note that <suffix> may be empty, from the \"\" case in <decimalSI>.)\n\n<digit>           ::= 0 | 1 | ... | 9 <digits>          ::= <digit> | <digit><digits> <number>          ::= <digits> | <digits>.<digits> | <digits>. | .<digits> <sign>            ::= \"+\" | \"-\" <signedNumber>    ::= <number> | <sign><number> <suffix>          ::= <binarySI> | <decimalExponent> | <decimalSI> <binarySI>        ::= Ki | Mi | Gi | Ti | Pi | Ei\n\n\t(International System of units; See: http://physics.nist.gov/cuu/Units/binary.html)\n\n<decimalSI>       ::= m | \"\" | k | M | G | T | P | E\n\n\t(Note that 1024 = 1Ki but 1000 = 1k; I didn't choose the capitalization.)\n\n<decimalExponent> ::= \"e\" <signedNumber> | \"E\" <signedNumber> ```\n\nNo matter which of the three exponent forms is used, no quantity may represent a number greater than 2^63-1 in magnitude, nor may it have more than 3 decimal places. Numbers larger or more precise will be capped or rounded up. (E.g.: 0.1m will rounded up to 1m.) This may be extended in the future if we require larger or smaller quantities.\n\nWhen a Quantity is parsed from a string, it will remember the type of suffix it had, and will use the same type again when it is serialized.\n\nBefore serializing, Quantity will be put in \"canonical form\". This means that Exponent/suffix will be adjusted up or down (with a corresponding increase or decrease in Mantissa) such that:\n\n- No precision is lost - No fractional digits will be emitted - The exponent (or suffix) is as large as possible.\n\nThe sign will be omitted unless the number is negative.\n\nExamples:\n\n- 1.5 will be serialized as \"1500m\" - 1.5Gi will be serialized as \"1536Mi\"\n\nNote that the quantity will NEVER be internally represented by a floating point number. That is the whole point of this exercise.\n\nNon-canonical values will still parse as long as they are well formed, but will be re-emitted in their canonical form. (So always use canonical form, or don't diff.)\n\nThis format is intended to make it difficult to use these numbers without writing some sort of special handling code in the hopes that that will cause implementors to also use a fixed point implementation."
                              x-kubernetes-int-or-string: true
                            description: 'Requests describes the minimum amount of compute resources required. If Requests is omitted for a container, it defaults to Limits if that is explicitly specified, otherwise to an implementation-defined value. Requests cannot exceed Limits. More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/'
                            type: object
                        type: object
                      sidecarResources:
                        description: |-
                          The requests and limits of each container that runs a model's code or a program of yours; by default it
                          requests 10m of CPU and 32Mi of memory.
                        nullable: true
                        properties:
                          claims:
                            description: |-
                              Claims lists the names of resources, defined in spec.resourceClaims, that are used by this container.

                              This field depends on the DynamicResourceAllocation feature gate.

                              This field is immutable. It can only be set for containers.
                            items:
                              description: ResourceClaim references one entry in PodSpec.ResourceClaims.
                              properties:
                                name:
                                  description: Name must match the name of one entry in pod.spec.resourceClaims of the Pod where this field is used. It makes that resource available inside a container.
                                  type: string
                                request:
                                  description: Request is the name chosen for a request in the referenced claim. If empty, everything from the claim is made available, otherwise only the result of this request.
                                  type: string
                              required:
                              - name
                              type: object
                            type: array
                          limits:
                            additionalProperties:
                              description: "Quantity is a fixed-point representation of a number. It provides convenient marshaling/unmarshaling in JSON and YAML, in addition to String() and AsInt64() accessors.\n\nThe serialization format is:\n\n``` <quantity>        ::= <signedNumber><suffix>\n\n\t(Note that <suffix> may be empty, from the \"\" case in <decimalSI>.)\n\n<digit>           ::= 0 | 1 | ... | 9 <digits>          ::= <digit> | <digit><digits> <number>          ::= <digits> | <digits>.<digits> | <digits>. | .<digits> <sign>            ::= \"+\" | \"-\" <signedNumber>    ::= <number> | <sign><number> <suffix>          ::= <binarySI> | <decimalExponent> | <decimalSI> <binarySI>        ::= Ki | Mi | Gi | Ti | Pi | Ei\n\n\t(International System of units; See: http://physics.nist.gov/cuu/Units/binary.html)\n\n<decimalSI>       ::= m | \"\" | k | M | G | T | P | E\n\n\t(Note that 1024 = 1Ki but 1000 = 1k; I didn't choose the capitalization.)\n\n<decimalExponent> ::= \"e\" <signedNumber> | \"E\" <signedNumber> ```\n\nNo matter which of the three exponent forms is used, no quantity may represent a number greater than 2^63-1 in magnitude, nor may it have more than 3 decimal places. Numbers larger or more precise will be capped or rounded up. (E.g.: 0.1m will rounded up to 1m.) This may be extended in the future if we require larger or smaller quantities.\n\nWhen a Quantity is parsed from a string, it will remember the type of suffix it had, and will use the same type again when it is serialized.\n\nBefore serializing, Quantity will be put in \"canonical form\". This means that Exponent/suffix will be adjusted up or down (with a corresponding increase or decrease in Mantissa) such that:\n\n- No precision is lost - No fractional digits will be emitted - The exponent (or suffix) is as large as possible.\n\nThe sign will be omitted unless the number is negative.\n\nExamples:\n\n- 1.5 will be serialized as \"1500m\" - 1.5Gi will be serialized as \"1536Mi\"\n\nNote that the quantity will NEVER be internally represented by a floating point number. That is the whole point of this exercise.\n\nNon-canonical values will still parse as long as they are well formed, but will be re-emitted in their canonical form. (So always use canonical form, or don't diff.)\n\nThis format is intended to make it difficult to use these numbers without writing some sort of special handling code in the hopes that that will cause implementors to also use a fixed point implementation."
                              x-kubernetes-int-or-string: true
                            description: 'Limits describes the maximum amount of compute resources allowed. More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/'
                            type: object
                          requests:
                            additionalProperties:
                              description: "Quantity is a fixed-point representation of a number. It provides convenient marshaling/unmarshaling in JSON and YAML, in addition to String() and AsInt64() accessors.\n\nThe serialization format is:\n\n``` <quantity>        ::= <signedNumber><suffix>\n\n\t(Note that <suffix> may be empty, from the \"\" case in <decimalSI>.)\n\n<digit>           ::= 0 | 1 | ... | 9 <digits>          ::= <digit> | <digit><digits> <number>          ::= <digits> | <digits>.<digits> | <digits>. | .<digits> <sign>            ::= \"+\" | \"-\" <signedNumber>    ::= <number> | <sign><number> <suffix>          ::= <binarySI> | <decimalExponent> | <decimalSI> <binarySI>        ::= Ki | Mi | Gi | Ti | Pi | Ei\n\n\t(International System of units; See: http://physics.nist.gov/cuu/Units/binary.html)\n\n<decimalSI>       ::= m | \"\" | k | M | G | T | P | E\n\n\t(Note that 1024 = 1Ki but 1000 = 1k; I didn't choose the capitalization.)\n\n<decimalExponent> ::= \"e\" <signedNumber> | \"E\" <signedNumber> ```\n\nNo matter which of the three exponent forms is used, no quantity may represent a number greater than 2^63-1 in magnitude, nor may it have more than 3 decimal places. Numbers larger or more precise will be capped or rounded up. (E.g.: 0.1m will rounded up to 1m.) This may be extended in the future if we require larger or smaller quantities.\n\nWhen a Quantity is parsed from a string, it will remember the type of suffix it had, and will use the same type again when it is serialized.\n\nBefore serializing, Quantity will be put in \"canonical form\". This means that Exponent/suffix will be adjusted up or down (with a corresponding increase or decrease in Mantissa) such that:\n\n- No precision is lost - No fractional digits will be emitted - The exponent (or suffix) is as large as possible.\n\nThe sign will be omitted unless the number is negative.\n\nExamples:\n\n- 1.5 will be serialized as \"1500m\" - 1.5Gi will be serialized as \"1536Mi\"\n\nNote that the quantity will NEVER be internally represented by a floating point number. That is the whole point of this exercise.\n\nNon-canonical values will still parse as long as they are well formed, but will be re-emitted in their canonical form. (So always use canonical form, or don't diff.)\n\nThis format is intended to make it difficult to use these numbers without writing some sort of special handling code in the hopes that that will cause implementors to also use a fixed point implementation."
                              x-kubernetes-int-or-string: true
                            description: 'Requests describes the minimum amount of compute resources required. If Requests is omitted for a container, it defaults to Limits if that is explicitly specified, otherwise to an implementation-defined value. Requests cannot exceed Limits. More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/'
                            type: object
                        type: object
                      tolerations:
                        description: Taints that the pods tolerate.
                        items:
                          description: The pod this Toleration is attached to tolerates any taint that matches the triple <key,value,effect> using the matching operator <operator>.
                          properties:
                            effect:
                              description: Effect indicates the taint effect to match. Empty means match all taint effects. When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                              type: string
                            key:
                              description: Key is the taint key that the toleration applies to. Empty means match all taint keys. If the key is empty, operator must be Exists; this combination means to match all values and all keys.
                              type: string
                            operator:
                              description: Operator represents a key's relationship to the value. Valid operators are Exists and Equal. Defaults to Equal. Exists is equivalent to wildcard for value, so that a pod can tolerate all taints of a particular category.
                              type: string
                            tolerationSeconds:
                              description: TolerationSeconds represents the period of time the toleration (which must be of effect NoExecute, otherwise this field is ignored) tolerates the taint. By default, it is not set, which means tolerate the taint forever (do not evict). Zero and negative values will be treated as 0 (evict immediately) by the system.
                              format: int64
                              type: integer
                            value:
                              description: Value is the taint value the toleration matches to. If the operator is Exists, the value should be empty, otherwise just a regular string.
                              type: string
                          type: object
                        nullable: true
                        type: array
                    type: object
                  retries:
                    default: 2
                    description: Further tries of a run after it crashes.
                    format: uint32
                    maximum: 100.0
                    minimum: 0.0
                    type: integer
                  workers:
                    description: The number of Jobs in `Pooled` mode; by default 1.
                    format: uint32
                    maximum: 1000.0
                    minimum: 1.0
                    nullable: true
                    type: integer
                type: object
                x-kubernetes-validations:
                - message: 'workers needs mode: Pooled; set that, or remove workers'
                  rule: '!has(self.workers) || (has(self.mode) && self.mode == ''Pooled'')'
              gate:
                default:
                  enforce: false
                  maxCrashRate: 0.1
                  warnDrop: 0.05
                description: What the batch must reach to get the verdict PASS.
                properties:
                  baseline:
                    description: The batch to compare with, by id or else by name. A significant drop on the shared tasks is a HARD-FAIL.
                    maxLength: 253
                    minLength: 1
                    nullable: true
                    type: string
                  enforce:
                    default: false
                    description: 'Makes a failed gate fail the batch: it is not Ready, and `evalyard run` exits with 3.'
                    type: boolean
                  failDrop:
                    description: A drop from the baseline above this is a HARD-FAIL, even when it is not significant.
                    format: double
                    maximum: 1.0
                    minimum: 0.0
                    nullable: true
                    type: number
                  maxCrashRate:
                    default: 0.1
                    description: The batch is INCONCLUSIVE when more than this share of its runs crashed.
                    format: double
                    maximum: 1.0
                    minimum: 0.0
                    type: number
                  pass:
                    description: The lowest pass@1, from 0 to 1, that is a PASS.
                    format: double
                    maximum: 1.0
                    minimum: 0.0
                    nullable: true
                    type: number
                  warn:
                    description: The lowest pass@1 that is a WARN. Without it, anything below `pass` is a HARD-FAIL.
                    format: double
                    maximum: 1.0
                    minimum: 0.0
                    nullable: true
                    type: number
                  warnDrop:
                    default: 0.05
                    description: A drop from the baseline above this, from 0 to 1, is a WARN.
                    format: double
                    maximum: 1.0
                    minimum: 0.0
                    type: number
                type: object
                x-kubernetes-validations:
                - message: 'warn is a floor below pass: set pass too, or remove warn'
                  rule: '!has(self.warn) || has(self.pass)'
                - message: 'warn is a floor below pass: lower warn or raise pass'
                  rule: '!has(self.warn) || !has(self.pass) || self.warn <= self.pass'
              history:
                default:
                  scope: operational
                description: The series of batches in which this one's verdict makes a streak.
                properties:
                  label:
                    description: What the history calls this batch; by default its id.
                    maxLength: 253
                    minLength: 1
                    nullable: true
                    type: string
                  profile:
                    description: |-
                      Batches of one profile are compared and make a streak. By default it is made of the team's
                      name, the model, the dataset's name, the selection and the scorer.
                    maxLength: 253
                    minLength: 1
                    nullable: true
                    type: string
                  scope:
                    default: operational
                    description: 'Keeps trials apart from the record: batches in other scopes never join this one''s streak.'
                    maxLength: 253
                    minLength: 1
                    type: string
                type: object
              model:
                description: Overrides fields of the team's `spec.model`.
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
              retryGeneration:
                default: 0
                description: Raise this to run the crashed runs again.
                format: uint32
                maximum: 1000000.0
                minimum: 0.0
                type: integer
              scoring:
                default:
                  maxExcluded: 0.1
                description: How answers are graded.
                properties:
                  command:
                    description: 'For `Command`: the program and its arguments. It reads a line of JSON, and prints `success` and `score`.'
                    items:
                      type: string
                    maxItems: 256
                    minItems: 1
                    nullable: true
                    type: array
                  env:
                    description: 'For `Command`: the program''s environment variables.'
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
                    nullable: true
                    type: array
                  extract:
                    description: A regular expression. Only its last match in the answer is graded, or that match's first group if it has one.
                    nullable: true
                    type: string
                  families:
                    additionalProperties:
                      description: A scorer and its options.
                      properties:
                        command:
                          description: 'For `Command`: the program and its arguments. It reads a line of JSON, and prints `success` and `score`.'
                          items:
                            type: string
                          maxItems: 256
                          minItems: 1
                          nullable: true
                          type: array
                        env:
                          description: 'For `Command`: the program''s environment variables.'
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
                          nullable: true
                          type: array
                        extract:
                          description: A regular expression. Only its last match in the answer is graded, or that match's first group if it has one.
                          nullable: true
                          type: string
                        image:
                          description: 'For `Tests` and `Command`: the image to run in on a cluster. By default the sandbox''s default image.'
                          maxLength: 512
                          minLength: 1
                          nullable: true
                          type: string
                        memory:
                          description: 'For `Tests`: the most memory that one answer may use. 1Gi by default.'
                          maxLength: 16
                          nullable: true
                          type: string
                          x-kubernetes-validations:
                          - message: must be a whole number above zero with the unit Ki, Mi or Gi, such as 512Mi
                            rule: self.matches('^[1-9][0-9]{0,8}[KMG]i$')
                        relativeTolerance:
                          description: 'For `Numeric`: the same as a share of the gold. Being within either tolerance is enough.'
                          format: double
                          minimum: 0.0
                          nullable: true
                          type: number
                        scorer:
                          description: By default that of the dataset's preset, or else `Exact`. `None` stores answers without grading them.
                          enum:
                          - Exact
                          - Numeric
                          - Choice
                          - Contains
                          - Regex
                          - Gaia
                          - HotpotQa
                          - Json
                          - Sql
                          - Tests
                          - Command
                          - Placement
                          - None
                          - null
                          nullable: true
                          type: string
                        timeout:
                          description: 'For `Sql`, `Tests` and `Command`: how long grading one answer may take. 30s by default.'
                          maxLength: 32
                          nullable: true
                          type: string
                          x-kubernetes-validations:
                          - message: must be a length of time above zero, with its unit, such as 90s, 10m or 1h30m
                            rule: self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('1ms')
                        tolerance:
                          description: 'For `Numeric`: how far the answer may be from the gold. 0 by default.'
                          format: double
                          minimum: 0.0
                          nullable: true
                          type: number
                      type: object
                    description: Another scorer, or other options, for the tasks of a family. An entry that names a scorer inherits nothing.
                    maxProperties: 256
                    type: object
                  image:
                    description: 'For `Tests` and `Command`: the image to run in on a cluster. By default the sandbox''s default image.'
                    maxLength: 512
                    minLength: 1
                    nullable: true
                    type: string
                  maxExcluded:
                    default: 0.1
                    description: |-
                      The largest share of tasks, from 0 to 1, that may be left out because the scorer cannot grade their answer.
                      Above it, in one family or overall, the batch is Blocked before anything is spent.
                    format: double
                    maximum: 1.0
                    minimum: 0.0
                    type: number
                  memory:
                    description: 'For `Tests`: the most memory that one answer may use. 1Gi by default.'
                    maxLength: 16
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: must be a whole number above zero with the unit Ki, Mi or Gi, such as 512Mi
                      rule: self.matches('^[1-9][0-9]{0,8}[KMG]i$')
                  relativeTolerance:
                    description: 'For `Numeric`: the same as a share of the gold. Being within either tolerance is enough.'
                    format: double
                    minimum: 0.0
                    nullable: true
                    type: number
                  scorer:
                    description: By default that of the dataset's preset, or else `Exact`. `None` stores answers without grading them.
                    enum:
                    - Exact
                    - Numeric
                    - Choice
                    - Contains
                    - Regex
                    - Gaia
                    - HotpotQa
                    - Json
                    - Sql
                    - Tests
                    - Command
                    - Placement
                    - None
                    - null
                    nullable: true
                    type: string
                  timeout:
                    description: 'For `Sql`, `Tests` and `Command`: how long grading one answer may take. 30s by default.'
                    maxLength: 32
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: must be a length of time above zero, with its unit, such as 90s, 10m or 1h30m
                      rule: self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('1ms')
                  tolerance:
                    description: 'For `Numeric`: how far the answer may be from the gold. 0 by default.'
                    format: double
                    minimum: 0.0
                    nullable: true
                    type: number
                type: object
              select:
                description: Which of them to run; by default all.
                properties:
                  families:
                    description: Only tasks of these families.
                    items:
                      type: string
                    maxItems: 1000
                    minItems: 1
                    nullable: true
                    type: array
                  ids:
                    description: Only the tasks with these ids.
                    items:
                      type: string
                    maxItems: 10000
                    minItems: 1
                    nullable: true
                    type: array
                  labels:
                    additionalProperties:
                      type: string
                    description: Only tasks that have all of these labels.
                    type: object
                  limit:
                    description: 'At most this many tasks: the first ones, or with `seed` a sample.'
                    format: uint32
                    maximum: 10000000.0
                    minimum: 1.0
                    nullable: true
                    type: integer
                  requiresWeb:
                    description: Only tasks that need the web, or only those that are not known to.
                    nullable: true
                    type: boolean
                  seed:
                    description: Draws the sample by the tasks' ids, so their order does not matter and a larger `limit` keeps it.
                    format: int64
                    nullable: true
                    type: integer
                type: object
                x-kubernetes-validations:
                - message: seed draws a sample; set limit to its size
                  rule: has(self.limit) || !has(self.seed)
              suspend:
                default: false
                description: Start no more runs. Those in flight finish.
                type: boolean
              team:
                description: The EvalTeam to measure, in this namespace. The batch waits until it exists.
                maxLength: 253
                minLength: 1
                type: string
              teamHash:
                description: |-
                  Wait for exactly this version of the team: its `status.teamHash`, or its
                  `status.promptBundleHash` to pin the prompts alone.
                maxLength: 64
                minLength: 1
                nullable: true
                type: string
            required:
            - dataset
            - team
            type: object
          status:
            default:
              observedGeneration: -1
            description: The progress and result of a batch.
            nullable: true
            properties:
              batchId:
                description: The id under which the results are stored.
                nullable: true
                type: string
              cachedReplies:
                description: Replies that came from the reply cache, in runs that have ended. They cost nothing.
                format: uint64
                minimum: 0.0
                nullable: true
                type: integer
              completed:
                default: 0
                description: Runs that ended and were scored, right or wrong.
                format: uint64
                minimum: 0.0
                type: integer
              conditions:
                description: |-
                  `Ready`, `Reconciling` and `Stalled` as kstatus reads them; `Complete`, `GatePassed` and
                  `TeamChanged`.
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
              costUsd:
                description: The cost of all calls to models that have a `price`.
                format: double
                nullable: true
                type: number
              crashed:
                default: 0
                description: Runs ended by a fault outside the team, after all their retries.
                format: uint64
                minimum: 0.0
                type: integer
              endings:
                additionalProperties:
                  format: uint64
                  minimum: 0.0
                  type: integer
                description: Runs by how they ended.
                type: object
              excluded:
                default: 0
                description: Tasks left out because they cannot be graded.
                format: uint64
                minimum: 0.0
                type: integer
              exclusions:
                description: 'The tasks in `excluded`, by family and reason: the 20 largest groups.'
                items:
                  description: Tasks that are left out for one reason.
                  properties:
                    family:
                      description: Empty for tasks that have no family.
                      type: string
                    reason:
                      description: What they have that keeps them from being graded.
                      type: string
                    tasks:
                      description: How many they are.
                      format: uint64
                      minimum: 0.0
                      type: integer
                  required:
                  - family
                  - reason
                  - tasks
                  type: object
                type: array
              formatValid:
                default: 0
                description: Completed runs whose answer followed the marker.
                format: uint64
                minimum: 0.0
                type: integer
              history:
                description: The profile's history up to this batch.
                nullable: true
                properties:
                  ignored:
                    description: How many batches of this profile are in other scopes, and so in no streak here.
                    format: uint64
                    minimum: 0.0
                    type: integer
                  previousDistinct:
                    description: The verdict before the streak began.
                    enum:
                    - PASS
                    - WARN
                    - HARD-FAIL
                    - INCONCLUSIVE
                    - null
                    nullable: true
                    type: string
                  runs:
                    description: How many batches of this profile have finished in this scope, up to this one.
                    format: uint64
                    minimum: 0.0
                    type: integer
                  sequence:
                    description: The latest 20 verdicts, oldest first.
                    items:
                      description: The judgement of a finished batch.
                      enum:
                      - PASS
                      - WARN
                      - HARD-FAIL
                      - INCONCLUSIVE
                      type: string
                    type: array
                  streakCount:
                    description: How many batches in a row, ending with this one, have its verdict. 0 when it is INCONCLUSIVE.
                    format: uint64
                    minimum: 0.0
                    type: integer
                  streakLabels:
                    description: The labels of the latest 20 of those batches, oldest first.
                    items:
                      type: string
                    type: array
                  transition:
                    description: The step from the last conclusive verdict to this one, such as `PASS->WARN`.
                    nullable: true
                    type: string
                required:
                - ignored
                - runs
                - streakCount
                type: object
              interval:
                description: The 95% interval of `passAt1`.
                nullable: true
                properties:
                  high:
                    description: The upper bound.
                    format: double
                    type: number
                  low:
                    description: The lower bound.
                    format: double
                    type: number
                required:
                - high
                - low
                type: object
              modelCalls:
                default:
                  answered: 0
                  milliseconds: 0
                description: Requests to models, retries included.
                properties:
                  answered:
                    default: 0
                    description: Requests that got a reply.
                    format: uint64
                    minimum: 0.0
                    type: integer
                  byLatency:
                    description: |-
                      How many of those took up to 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120 and 300 seconds, and longer. Each
                      is counted once, and zeroes at the end are left out.
                    items:
                      format: uint64
                      minimum: 0.0
                      type: integer
                    type: array
                  errors:
                    additionalProperties:
                      format: uint64
                      minimum: 0.0
                      type: integer
                    description: |-
                      Requests that failed, by class: `rate_limited`, `overloaded`, `server_error`, `timed_out`, `unreachable`,
                      `refused`, `unavailable` or `context_overflow`.
                    type: object
                  milliseconds:
                    default: 0
                    description: The time that those took together.
                    format: uint64
                    minimum: 0.0
                    type: integer
                type: object
              observedGeneration:
                description: The `metadata.generation` that this status describes.
                format: int64
                nullable: true
                type: integer
              passAt1:
                description: passed / completed.
                format: double
                nullable: true
                type: number
              passAt1OfAll:
                description: passed / (completed + crashed).
                format: double
                nullable: true
                type: number
              passAt1Rounded:
                description: '`passAt1` to three places, for the column of `kubectl get`.'
                nullable: true
                type: string
              passAtK:
                description: The share of tasks that at least one attempt solved, of those whose attempts all completed.
                format: double
                nullable: true
                type: number
              passHatK:
                description: The share of tasks that every attempt solved, of those whose attempts all completed.
                format: double
                nullable: true
                type: number
              passed:
                description: Completed runs that were right. An unscored batch has no such count.
                format: uint64
                minimum: 0.0
                nullable: true
                type: integer
              pending:
                default: 0
                description: Runs that wait for a worker.
                format: uint64
                minimum: 0.0
                type: integer
              phase:
                default: Pending
                description: '`Blocked` needs a person, or an outage to end; the `Stalled` condition says which.'
                enum:
                - Pending
                - Loading
                - Running
                - Suspended
                - Blocked
                - Completed
                type: string
              profile:
                description: The history profile that the batch belongs to.
                nullable: true
                type: string
              running:
                default: 0
                description: Runs in flight.
                format: uint64
                minimum: 0.0
                type: integer
              streak:
                description: The verdict and how many batches of the profile in a row have had it, such as `WARNx2`.
                nullable: true
                type: string
              teamId:
                description: The team's name and version, as in the `team_id` column.
                nullable: true
                type: string
              tokens:
                default:
                  incomplete: false
                  input: 0
                  output: 0
                  overhead: 0
                  total: 0
                description: All that was spent, failed tries included.
                properties:
                  incomplete:
                    default: false
                    description: Some usage is unknown, so the true figures may be higher.
                    type: boolean
                  input:
                    default: 0
                    description: Prompt tokens of the calls in each run's trace.
                    format: uint64
                    minimum: 0.0
                    type: integer
                  output:
                    default: 0
                    description: Completion tokens of the calls in each run's trace.
                    format: uint64
                    minimum: 0.0
                    type: integer
                  overhead:
                    default: 0
                    description: 'The rest of what providers reported: discarded replies and earlier tries.'
                    format: uint64
                    minimum: 0.0
                    type: integer
                  total:
                    default: 0
                    description: input + output + overhead.
                    format: uint64
                    minimum: 0.0
                    type: integer
                type: object
              toolErrors:
                default: 0
                description: Tool calls that failed, in runs that have ended.
                format: uint64
                minimum: 0.0
                type: integer
              total:
                default: 0
                description: 'All runs: pending + running + completed + crashed.'
                format: uint64
                minimum: 0.0
                type: integer
              unscored:
                description: 'The batch has `scorer: None`, so it has no rate and gets no verdict.'
                type: boolean
              verdict:
                description: Set once the batch has finished.
                enum:
                - PASS
                - WARN
                - HARD-FAIL
                - INCONCLUSIVE
                - null
                nullable: true
                type: string
            type: object
        required:
        - spec
        title: EvalBatch
        type: object
    served: true
    storage: true
    subresources:
      status: {}
