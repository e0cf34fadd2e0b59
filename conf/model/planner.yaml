# No language model: keywords choose the tools. The two networks read only the demo's synthetic films.
_target_: cohortgate.models.agent.runner.predict
retriever: negation
classifier: {factory: cohortgate.models.agent.imaging.phantom.Classifier}
segmenter: {factory: cohortgate.models.agent.imaging.phantom.Segmenter}
# No latency is scored, so that a repeat gives the same result. Remove this line to have it.
timed: false
