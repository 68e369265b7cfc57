// Draws a plan, as the user has changed it if they have, with the ways to open and to start it.
import { useContext } from "preact/hooks";
import { EditedPlans } from "./contexts";
import { post } from "./host";
import { Markdown } from "./Markdown";
import { Button } from "./widgets";

export function Plan({ plan, canImplement }: { plan: string; canImplement?: boolean }) {
  const text = useContext(EditedPlans)[plan] ?? plan;
  return (
    <div class="plan">
      <Markdown text={text} />
      <p class="plan-actions">
        <Button look="link" onClick={() => post({ type: "openPlan", plan })}>
          Open in editor
        </Button>
        {canImplement && (
          <Button look="link" onClick={() => post({ type: "implementPlan", plan })}>
            Implement it
          </Button>
        )}
        {text !== plan && <span class="muted">With your changes</span>}
      </p>
    </div>
  );
}
