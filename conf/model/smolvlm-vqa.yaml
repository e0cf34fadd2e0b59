# Answers a vqa dataset's questions on a CPU. It needs the extra `local`, and downloads 0.5 GB once.
_target_: cohortgate.models.vqa.predict
provider: local
model_id: HuggingFaceTB/SmolVLM-256M-Instruct
temperature: 0
max_tokens: 48
