//! The protocol's side of the server. Calls run on threads of their own, so none blocks another.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use dot_tree::{Cancel, Consent, Event, Frontend, Origin, Tool, locked, nearest};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, Implementation, ListResourcesResult, ListToolsResult,
    PaginatedRequestParams, ProgressNotificationParam, ReadResourceRequestParams,
    ReadResourceResponse, ReadResourceResult, ResourceUpdatedNotificationParam, ServerCapabilities,
    ServerConfig, SubscribeRequestParams, SubscriptionFilter, UnsubscribeRequestParams,
};
use rmcp::service::{RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::mpsc;
use tokio::task::{AbortHandle, spawn_blocking};

use super::late::{self, ANSWER_WITHIN};
use super::shared::Shared;
use super::{Link, Options, tools};
use crate::control::Caller;
use crate::control::client::Connect;

type Request = RequestContext<RoleServer>;

/// One client's session.
#[derive(Clone)]
pub(crate) struct Server(Arc<Shared>, Arc<Subscriptions>);

/// Those of a client from before 2026-07-28.
type Subscriptions = Mutex<HashMap<String, AbortHandle>>;

impl Server {
    pub(super) fn new(tool: &'static Tool, options: Options, link: Option<Link>) -> Self {
        Server(Arc::new(Shared::new(tool, options, link)), Arc::default())
    }

    pub(crate) fn with_every_tool(tool: &'static Tool, consent: Consent) -> Self {
        let options = Options {
            allow_power: consent.power,
            withholds_consent: !consent.yes,
            compact: false,
            read_only: false,
            only: Vec::new(),
            connect: Connect { connect: None },
        };
        Server::new(tool, options, None)
    }

    pub(crate) fn for_another_client(&self) -> Self {
        Server(Arc::clone(&self.0), Arc::default())
    }

    /// Waits for the calls in hand, so that none is cut off half-way.
    pub(crate) fn wind_down(&self) {
        // Nobody is left to read their answers.
        locked(&self.0.late).values().for_each(Cancel::stop);
        drop(self.0.working.write());
    }
}

/// Passes on what a call is doing, as lines of text.
struct Relay(mpsc::Sender<String>);

impl Frontend for Relay {
    fn event(&self, event: Event<'_>) {
        let line = match event {
            Event::CheckEnded { title } => format!("Checked {title}"),
            Event::StepStarted { number, total, title } => format!("[{number}/{total}] {title}"),
            Event::StepLine { line, .. } | Event::Subject { line } | Event::Waiting { line } => {
                line.to_owned()
            }
            Event::CheckStarted { .. } | Event::StepEnded { .. } => return,
        };
        // Progress that a client cannot keep up with is dropped.
        let _ = self.0.try_send(line);
    }
}

fn origin(request: &Request) -> Origin {
    Origin::Mcp(request.client_info().map_or_else(|| "unknown".to_owned(), |client| client.name))
}

fn internal(cause: impl ToString) -> ErrorData {
    ErrorData::internal_error(cause.to_string(), None)
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder()
            .enable_tools()
            .enable_resources()
            .enable_resources_subscribe()
            .build();
        ServerConfig::new(capabilities)
            .with_server_info(Implementation::new(self.0.tool.name, self.0.tool.version))
            .with_instructions(self.0.instructions())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Request,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.0.tools()))
    }

    async fn call_tool(
        &self,
        params: CallToolRequestParams,
        request: Request,
    ) -> Result<CallToolResponse, ErrorData> {
        let place = match self.0.admit() {
            Ok(place) => place,
            Err(busy) => return Ok(self.0.result(busy.into(), false).into()),
        };
        let due = tokio::time::Instant::now() + ANSWER_WITHIN;
        let (shared, origin, cancel) = (Arc::clone(&self.0), origin(&request), Cancel::default());
        let (token, (relay, mut lines)) = (request.meta.get_progress_token(), mpsc::channel(32));
        let (name, call_cancel, relay) =
            (params.name.clone(), cancel.clone(), token.is_some().then_some(Relay(relay)));
        let mut work = spawn_blocking(move || {
            let _place = place;
            let _working = shared.working.read().unwrap_or_else(PoisonError::into_inner);
            let frontend = relay.as_ref().map_or(&() as &dyn Frontend, |relay| relay);
            let caller = Caller {
                cancel: call_cancel,
                frontend,
                ..Caller::new(shared.tool, origin, Consent::default())
            };
            let reply = shared.call(caller, &params.name, params.arguments)?;
            Some(shared.result(reply, params.name != tools::DESCRIBE))
        });

        let mut sent = 0.0;
        let result = loop {
            tokio::select! {
                biased;
                () = tokio::time::sleep_until(due) => {
                    return Ok(late::leave_running(&self.0, work, cancel).into());
                }
                Some(line) = lines.recv(), if token.is_some() => {
                    sent += 1.0;
                    if let Some(token) = token.clone() {
                        let _ = request.peer.notify_progress(ProgressNotificationParam::new(token, sent).with_message(line)).await;
                    }
                }
                result = &mut work => break result.map_err(internal)?,
                () = request.ct.cancelled(), if !cancel.is_set() => cancel.stop(),
            }
        };
        result.map(Into::into).ok_or_else(|| {
            let known = self.0.tools();
            let near = nearest(&name, known.iter().map(|tool| tool.name.as_ref()))
                .map(|near| format!("; did you mean `{near}`?"));
            ErrorData::invalid_params(
                format!("there is no tool `{name}`{}", near.unwrap_or_default()),
                None,
            )
        })
    }

    async fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Request,
    ) -> Result<ListResourcesResult, ErrorData> {
        Ok(ListResourcesResult::with_all_items(self.0.resources.list()))
    }

    async fn read_resource(
        &self,
        params: ReadResourceRequestParams,
        request: Request,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let (shared, origin, unknown) =
            (Arc::clone(&self.0), origin(&request), format!("there is no resource {}", params.uri));
        let place = self.0.admit().map_err(internal)?;
        let work = spawn_blocking(move || {
            let _place = place;
            shared.resources.read(&params.uri, origin)
        });
        let contents = tokio::time::timeout(ANSWER_WITHIN, work)
            .await
            .map_err(|_| internal(format!("{}: read it again", late::still_working())))?
            .map_err(internal)?;
        let contents = contents
            .ok_or_else(|| ErrorData::resource_not_found(unknown, None))?
            .map_err(internal)?;
        Ok(ReadResourceResult::new(vec![contents]).into())
    }

    fn accepted_subscription_filter(
        &self,
        requested: &SubscriptionFilter,
    ) -> Option<SubscriptionFilter> {
        Some(requested.clone())
    }

    async fn listen(&self, subscription: SubscriptionContext) -> Result<(), ErrorData> {
        let uris = subscription.accepted().resource_subscriptions.clone().unwrap_or_default();
        let mut changes = self.0.resources.changes(&uris, &origin(subscription.request_context()));
        loop {
            tokio::select! {
                () = subscription.cancelled() => return Ok(()),
                change = changes.recv() => if let Some(uri) = change.ok().filter(|uri| uris.contains(uri)) {
                    let _ = subscription.sink().notify_resource_updated(uri).await;
                },
            }
        }
    }

    async fn subscribe(
        &self,
        SubscribeRequestParams { uri, .. }: SubscribeRequestParams,
        request: Request,
    ) -> Result<(), ErrorData> {
        // Nothing else changes, so nothing need be kept for it.
        if !self.0.resources.is_status(&uri) {
            return Ok(());
        }
        let (mut changes, wanted) =
            (self.0.resources.changes([&uri], &origin(&request)), uri.clone());
        let relay = tokio::spawn(async move {
            while let change @ (Ok(_) | Err(RecvError::Lagged(_))) = changes.recv().await {
                if change.is_ok_and(|changed| changed == wanted) {
                    let _ = request
                        .peer
                        .notify_resource_updated(ResourceUpdatedNotificationParam::new(&wanted))
                        .await;
                }
            }
        });
        locked(&self.1).insert(uri, relay.abort_handle()).inspect(AbortHandle::abort);
        Ok(())
    }

    async fn unsubscribe(
        &self,
        params: UnsubscribeRequestParams,
        _: Request,
    ) -> Result<(), ErrorData> {
        locked(&self.1).remove(&params.uri).inspect(AbortHandle::abort);
        Ok(())
    }
}
