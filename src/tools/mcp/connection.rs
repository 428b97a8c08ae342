//! One session with an MCP server, and what each of its failures means.

use std::{sync::Arc, time::Duration};

use rmcp::{
    RoleClient, ServiceError, ServiceExt,
    model::{CallToolRequestParams, CallToolResult, ClientConfig, ErrorCode, Implementation, JsonObject, Tool},
    service::{ClientInitializeError, RunningService},
    transport::{
        DynamicTransportError, StreamableHttpClientTransport,
        common::client_side_sse::ExponentialBackoff,
        streamable_http_client::{StreamableHttpClientTransportConfig, StreamableHttpError},
    },
};
use tokio::{sync::Mutex, time::timeout};
use tokio_util::task::AbortOnDropHandle;

use crate::{
    api::Program,
    http,
    sandbox::{self, Exit, Process, Sandbox},
    tools::{
        Failure,
        endpoint::{self, Endpoint},
    },
};

/// How long a program that has closed its output may take to exit, so that its last words can be reported.
const EXIT_WAIT: Duration = Duration::from_secs(5);

type Client = RunningService<RoleClient, ClientConfig>;
type Running = Mutex<Option<AbortOnDropHandle<Result<Exit, sandbox::Error>>>>;

pub enum Server {
    Http(Endpoint),
    Stdio { sandbox: Sandbox, program: Program, start_timeout: Duration },
}

/// Dropping it ends the session, and the program if there is one.
pub struct Connection {
    pub tools: Vec<Tool>,
    client: Client,
    program: Running,
}

impl Server {
    /// Never fails with an error for the model, since none has had a say yet.
    pub async fn connect(&self) -> Result<Connection, Failure> {
        let (limit, setting) = match self {
            Self::Http(endpoint) => (endpoint.request_timeout, "endpoint.requestTimeout"),
            Self::Stdio { start_timeout, .. } => (*start_timeout, "the tool's timeout"),
        };
        let silent = || format!("its MCP server opened no session in {limit:?}; check it, or raise {setting}");
        match timeout(limit, self.open()).await.unwrap_or_else(|_| Err(Failure::Unavailable(silent()))) {
            Err(Failure::Error(cause) | Failure::Doubtful(cause)) => {
                Err(Failure::Busy { cause: format!("no MCP session: {cause}"), wait: None })
            }
            other => other,
        }
    }

    async fn open(&self) -> Result<Connection, Failure> {
        let mut greeting = ClientConfig::default();
        greeting.client_info = Implementation::new("evalyard", env!("CARGO_PKG_VERSION"));
        let (started, program) = match self {
            Self::Http(endpoint) => {
                // A new session would lack the state that the run has built up.
                let mut config = StreamableHttpClientTransportConfig::with_uri(endpoint.url.as_str())
                    .reinit_on_expired_session(false);
                // By default a dead server is waited for without end, and would pass for a slow call.
                let mut retries = ExponentialBackoff::default();
                (retries.max_times, retries.base_duration) = (Some(2), Duration::from_millis(200));
                config.retry_config = Arc::new(retries);
                (
                    greeting.serve(StreamableHttpClientTransport::with_client(endpoint.client.clone(), config)).await,
                    None,
                )
            }
            Self::Stdio { sandbox, program, .. } => {
                let Process { stdin, stdout, exit } = sandbox.start(program, &[]).await?;
                let exit = AbortOnDropHandle::new(tokio::spawn(exit));
                (greeting.serve((stdout, stdin)).await, Some(exit))
            }
        };
        let program = Mutex::new(program);
        let client = match started {
            Ok(client) => client,
            Err(ClientInitializeError::TransportError { error, .. }) => return Err(unsent(error, &program).await),
            Err(error) => return Err(gone(error, &program).await),
        };
        match client.list_all_tools().await {
            Ok(tools) => Ok(Connection { tools, client, program }),
            Err(error) => Err(failure(error, &program).await),
        }
    }
}

impl Connection {
    pub async fn call(&self, name: &str, arguments: JsonObject) -> Result<CallToolResult, Failure> {
        match self.client.call_tool(CallToolRequestParams::new(name.to_owned()).with_arguments(arguments)).await {
            Ok(result) => Ok(result),
            Err(error) => Err(failure(error, &self.program).await),
        }
    }
}

async fn failure(error: ServiceError, program: &Running) -> Failure {
    match error {
        ServiceError::McpError(error) if error.code == ErrorCode::INTERNAL_ERROR => {
            Failure::Doubtful(error.message.into())
        }
        ServiceError::McpError(error) => Failure::Error(error.message.into()),
        ServiceError::TransportSend(error) => unsent(error, program).await,
        ServiceError::TransportClosed | ServiceError::Cancelled { .. } => gone(error, program).await,
        other => Failure::Doubtful(other.to_string()),
    }
}

async fn unsent(error: DynamicTransportError, program: &Running) -> Failure {
    let busy = |cause: &str, wait| Failure::Busy { cause: format!("its MCP server {cause}"), wait };
    match error.error.downcast::<StreamableHttpError<reqwest::Error>>().map(|error| *error) {
        Ok(StreamableHttpError::Client(error)) if error.is_connect() => {
            busy(&format!("did not answer ({}); check endpoint.url and the server", http::describe(error)), None)
        }
        Ok(StreamableHttpError::Client(error)) => gone(http::describe(error), program).await,
        Ok(StreamableHttpError::HttpStatus(error)) => match error.status {
            429 => busy("limits the rate; lower parallelism", Some(endpoint::wait(error.retry_after.as_deref()))),
            503 => busy("is down (HTTP 503)", None),
            502 => gone("HTTP 502", program).await,
            status => Failure::Doubtful(format!("the server answered HTTP {status}")),
        },
        Ok(error @ StreamableHttpError::ResponseBodyTooLarge { .. }) => Failure::Error(error.to_string()),
        Ok(other) => gone(other, program).await,
        Err(other) => gone(other, program).await,
    }
}

async fn gone(cause: impl ToString, program: &Running) -> Failure {
    let cause = cause.to_string();
    // The lock is held, so that of several calls the one that knows the reason fails first.
    let mut program = program.lock().await;
    Failure::Unavailable(match program.take() {
        None => format!("its MCP server is gone or refuses it; check the server, endpoint.url and the key ({cause})"),
        Some(exit) => match timeout(EXIT_WAIT, exit).await {
            Ok(Ok(Ok(exit))) => {
                format!("its MCP server has exited; check mcp.program. It said: {}", exit.stderr.trim())
            }
            Ok(Ok(Err(error))) => error.to_string(),
            _ => format!("its program does not speak MCP on its standard output; check mcp.program ({cause})"),
        },
    })
}
