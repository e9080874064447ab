/** Holds back whoever waits for it while it is closed. */
export class Latch {
  private waiters: (() => void)[] = [];
  isOpen = false;

  whenOpen(): Promise<void> {
    return this.isOpen ? Promise.resolve() : new Promise((resolve) => this.waiters.push(resolve));
  }

  open(): void {
    this.isOpen = true;
    for (const resolve of this.waiters.splice(0)) resolve();
  }

  close(): void {
    this.isOpen = false;
  }
}
