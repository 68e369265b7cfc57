// Draws the links that open a background command's servers in the browser.
import { webAddressesOf } from "../src/shared/jobs";
import type { JobInfo } from "../src/wire.generated";
import { post } from "./host";
import { Button } from "./widgets";

export function JobLinks({ job }: { job: JobInfo }) {
  return (
    <>
      {webAddressesOf(job).map((url) => (
        <Button key={url} look="link" title={url} onClick={() => post({ type: "openJobAddress", url })}>
          Open {new URL(url).host}
        </Button>
      ))}
    </>
  );
}
