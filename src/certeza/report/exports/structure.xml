<?xml version="1.0" encoding="UTF-8"?>
{% macro name(text) %}<com:Name xml:lang="{{ words.code }}">{{ text }}</com:Name>{% endmacro %}
{% macro identity(id) %}id="{{ id }}" agencyID="{{ agency }}" version="{{ version }}"{% endmacro %}
{% macro concept(id) %}<str:ConceptIdentity><Ref id="{{ id }}" maintainableParentID="CS_INDICATORS" maintainableParentVersion="{{ version }}" agencyID="{{ agency }}" package="conceptscheme" class="Concept"/></str:ConceptIdentity>{% endmacro %}
{% macro representation(id) %}
<str:LocalRepresentation>
  {%- if id in codelists -%}
  <str:Enumeration><Ref {{ identity("CL_" ~ id) }} package="codelist" class="Codelist"/></str:Enumeration>
  {%- else -%}
  <str:TextFormat textType="{{ 'ObservationalTimePeriod' if id == 'TIME_PERIOD' else 'Double' }}"/>
  {%- endif -%}
</str:LocalRepresentation>
{%- endmacro %}
<mes:Structure
    xmlns:mes="http://www.sdmx.org/resources/sdmxml/schemas/v2_1/message"
    xmlns:str="http://www.sdmx.org/resources/sdmxml/schemas/v2_1/structure"
    xmlns:com="http://www.sdmx.org/resources/sdmxml/schemas/v2_1/common">
  <mes:Header>
    <mes:ID>{{ dataflow }}</mes:ID>
    <mes:Test>false</mes:Test>
    <mes:Prepared>{{ prepared }}</mes:Prepared>
    <mes:Sender id="{{ agency }}"/>
  </mes:Header>
  <mes:Structures>
    <str:Dataflows>
      <str:Dataflow {{ identity(dataflow) }}>
        {{ name(title) }}
        <str:Structure><Ref {{ identity("DSD_INDICATORS") }} package="datastructure" class="DataStructure"/></str:Structure>
      </str:Dataflow>
    </str:Dataflows>
    <str:Codelists>
      {% for id, codes in codelists.items() %}
      <str:Codelist {{ identity("CL_" ~ id) }}>
        {{ name(words("export." ~ id.lower())) }}
        {% for code, label in codes.items() %}
        <str:Code id="{{ code }}">{{ name(label) }}</str:Code>
        {% endfor %}
      </str:Codelist>
      {% endfor %}
    </str:Codelists>
    <str:Concepts>
      <str:ConceptScheme {{ identity("CS_INDICATORS") }}>
        {{ name(title) }}
        {% for id in dimensions + ["TIME_PERIOD", "OBS_VALUE"] + attributes %}
        <str:Concept id="{{ id }}">{{ name(words("export." ~ id.lower())) }}</str:Concept>
        {% endfor %}
      </str:ConceptScheme>
    </str:Concepts>
    <str:DataStructures>
      <str:DataStructure {{ identity("DSD_INDICATORS") }}>
        {{ name(title) }}
        <str:DataStructureComponents>
          <str:DimensionList id="DimensionDescriptor">
            {% for id in dimensions %}
            <str:Dimension id="{{ id }}" position="{{ loop.index }}">
              {{ concept(id) }}
              {{ representation(id) }}
            </str:Dimension>
            {% endfor %}
            {% if has_time %}
            <str:TimeDimension id="TIME_PERIOD" position="{{ dimensions | length + 1 }}">
              {{ concept("TIME_PERIOD") }}
              {{ representation("TIME_PERIOD") }}
            </str:TimeDimension>
            {% endif %}
          </str:DimensionList>
          <str:AttributeList id="AttributeDescriptor">
            {% for id in attributes %}
            <str:Attribute id="{{ id }}" assignmentStatus="{{ 'Mandatory' if id.endswith('_STATUS') else 'Conditional' }}">
              {{ concept(id) }}
              {{ representation(id) }}
              <str:AttributeRelationship><str:PrimaryMeasure><Ref id="OBS_VALUE"/></str:PrimaryMeasure></str:AttributeRelationship>
            </str:Attribute>
            {% endfor %}
          </str:AttributeList>
          <str:MeasureList id="MeasureDescriptor">
            <str:PrimaryMeasure id="OBS_VALUE">
              {{ concept("OBS_VALUE") }}
              {{ representation("OBS_VALUE") }}
            </str:PrimaryMeasure>
          </str:MeasureList>
        </str:DataStructureComponents>
      </str:DataStructure>
    </str:DataStructures>
  </mes:Structures>
</mes:Structure>
