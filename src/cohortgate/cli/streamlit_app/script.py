"""What Streamlit runs again after each click."""

from cohortgate.cli.streamlit_app.page import SharedAgent, draw

if __name__ == "__main__":
    draw(SharedAgent.current)
