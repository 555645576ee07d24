# Temporal's dynamic configuration. With its defaults, a step costs 100 ms more and the shortest timer is a second.
system.enableActivityEagerExecution: [{ value: true }]
history.transferProcessorMaxPollRPS: [{ value: 1000 }]
history.timerProcessorMaxPollRPS: [{ value: 1000 }]
history.timerProcessorMaxTimeShift: [{ value: 50ms }]
