// Draws the settings page: the model, trust, rules, grants, MCP servers and skills.
import type { ComponentChildren } from "preact";
import type { PanelCommand } from "../src/shared/messages";
import type * as wire from "../src/wire.generated";
import { post, runCommand } from "./host";
import { escapeInvisible } from "./text";
import { Banner, Button, IconButton, Page } from "./widgets";

function Link({ command, children }: { command: PanelCommand; children: string }) {
  return (
    <Button look="link" onClick={() => runCommand(command)}>
      {children}
    </Button>
  );
}

interface SectionProps {
  title: string;
  action?: ComponentChildren;
  /** This is shown in place of an empty list. */
  emptyText?: string;
  rows?: ComponentChildren[];
  children?: ComponentChildren;
}

function Section({ title, action, emptyText, rows = [], children }: SectionProps) {
  return (
    <section aria-label={title}>
      <div class="section-head">
        <h3 class="grow">{title}</h3>
        {action}
      </div>
      {children}
      {rows.length > 0 && <ul>{rows}</ul>}
      {!rows.length && emptyText && <p class="muted">{emptyText}</p>}
    </section>
  );
}

function Row({ title, detail, children }: { title: string; detail?: string; children?: ComponentChildren }) {
  return (
    <li class="setting">
      <div class="grow">
        <p>{escapeInvisible(title)}</p>
        {detail && (
          <p class="muted attached clamped" title={detail}>
            {escapeInvisible(detail)}
          </p>
        )}
      </div>
      {children}
    </li>
  );
}

function Trust({ is_trusted: isTrusted, description, digest }: wire.TrustState) {
  const stopTrusting = (
    <Button look="link" onClick={() => post({ type: "trust", digest: null })}>
      Stop trusting
    </Button>
  );
  return (
    <Section title="Trust" action={isTrusted && stopTrusting}>
      <p class="muted">
        {isTrusted
          ? "You trust this project's creor.json."
          : "Until you trust this project, its creor.json can only make the rules stricter."}
      </p>
      {!isTrusted && <p class="detail">{escapeInvisible(description)}</p>}
      {!isTrusted && (
        <div class="buttons">
          <Button
            look={description ? "primary" : "secondary"}
            onClick={() => post({ type: "trust", digest })}
          >
            Trust this project
          </Button>
        </div>
      )}
    </Section>
  );
}

interface RulesProps {
  title: string;
  file: wire.ListedConfigFile;
  command: PanelCommand;
}

function Rules({ title, file, command }: RulesProps) {
  const rows = file.rules.map(({ verdict, scope }) => (
    <li class="setting">
      <span class={`verdict ${verdict}`}>{verdict}</span> <span class="grow">{escapeInvisible(scope)}</span>
    </li>
  ));
  const action = <Link command={command}>{file.exists ? "Open creor.json" : "Create creor.json"}</Link>;
  return <Section title={title} action={action} rows={rows} emptyText="There are none." />;
}

function grantRow({ id, text, tool, scope }: wire.ListedGrant) {
  return (
    <Row key={id} title={text} detail={`${tool} · this ${scope}`}>
      <Button look="link" onClick={() => post({ type: "revoke", id })}>
        Revoke
      </Button>
    </Row>
  );
}

function serverRow({ name, state, detail, can_restart: canRestart }: wire.ListedServer) {
  return (
    <Row key={name} title={name} detail={detail ? `${state} · ${detail}` : state}>
      {canRestart && (
        <IconButton
          icon="debug-restart"
          label={`Restart ${name}`}
          onClick={() => post({ type: "restartServer", name })}
        />
      )}
    </Row>
  );
}

function skillRow({ name, description, uri }: wire.ListedSkill) {
  return (
    <Row key={name} title={`/${name}`} detail={description}>
      {uri && (
        <IconButton
          icon="go-to-file"
          label={`Open ${name}`}
          isHarmless
          onClick={() => post({ type: "openUri", uri })}
        />
      )}
    </Row>
  );
}

export function Settings({ overview, model }: { overview: wire.Overview; model?: string | null }) {
  return (
    <Page title="Settings" onClose={() => post({ type: "dismiss", what: "overview" })}>
      {overview.problem && (
        <Banner level="error">
          <p>{overview.problem}</p>
        </Banner>
      )}
      <Section title="Model" action={<Link command="chooseModel">Change</Link>}>
        <p>{model ?? "No model is set up."}</p>
        <Link command="setUpModel">Add a provider or key</Link>
      </Section>
      {!overview.problem && <Trust {...overview.trust} />}
      <Rules title="Project's rules" file={overview.project_file} command="openProjectConfig" />
      <Rules title="Your rules" file={overview.user_file} command="openUserConfig" />
      <Section
        title="Always allowed"
        rows={overview.grants.map(grantRow)}
        emptyText="What you always allow on a card is listed here."
      />
      <Section
        title="MCP servers"
        action={<Link command="addMcpServer">Add</Link>}
        rows={overview.servers.map(serverRow)}
        emptyText="There are none."
      />
      <Section
        title="Skills"
        rows={overview.skills.map(skillRow)}
        emptyText="A skill is a folder with a SKILL.md, in .creor/skills."
      />
    </Page>
  );
}
