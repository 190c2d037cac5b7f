"""Fills in the starter's README with the rubric's marks and the edition's data."""

from pathlib import Path

from grading.checker.parts import Assignment
from grading.scoring.rubric import Rubric
from grading.starter.edition import Edition, get_question
from MLCourse import course_file

TEMPLATE_DIRECTORY = Path(__file__).resolve().parent / "templates"
DOWNLOAD_TEXT = """\
Run `python datasets/download.py` once. Until you do, the scripts that need it run on synthetic
stand-ins and say so, and their numbers are not the ones to report."""
COURSE_FILE_TEXT = f"""\
`{course_file.FILE_NAME}` has this term's data and settings, which replace any defaults named below.
Do not change it."""
UNDESCRIBED_PART_TEXT = """
### {name} ({marks} marks)

Write {functions} in `{file}`. The comment in the code has the instructions.
"""


def render_readme(assignment: Assignment, rubric: Rubric, edition: Edition) -> str:
    """Return README.md. A part that the template does not describe gets a generic section."""
    marks = {part.name: f"{rubric.max_points[part.name]:g}" for part in assignment.parts}
    template = (TEMPLATE_DIRECTORY / f"{assignment.title.replace(' ', '_')}.md").read_text()
    undescribed_parts = "".join(
        UNDESCRIBED_PART_TEXT.format(
            name=part.name,
            marks=marks[part.name],
            functions=", ".join(f"`{name}`" for name in part.answer_functions),
            file=part.file,
        )
        for part in assignment.parts
        if f"{{marks[{part.name}]}}" not in template
    )
    tables = [edition.tables.get(get_question(script), {}) for script in assignment.scripts]
    needs_download = any(not {"data", "data_dir", "standin"} & table.keys() for table in tables)
    data_paragraphs = [DOWNLOAD_TEXT * needs_download, COURSE_FILE_TEXT * bool(edition.tables)]
    questions = template.format(marks=marks, undescribed_parts=undescribed_parts)
    readme = (TEMPLATE_DIRECTORY / "README.md").read_text()
    return readme.format(
        title=assignment.title.capitalize(),
        total=f"{sum(rubric.max_points[name] for name in marks):g}",
        first_script=assignment.scripts[0],
        first_part=assignment.parts[0].name,
        files=" and ".join(f"`{name}`" for name in assignment.answer_files),
        data="\n\n".join(filter(None, data_paragraphs)),
        questions=questions.strip(),
    )
